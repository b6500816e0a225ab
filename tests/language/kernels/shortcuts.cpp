#include <atomic>

#include <treadle/kernel.hpp>

using namespace treadle;

/// Counts threads by their remainder. With `watch`, each then looks for its own addition in `view`.
TREADLE_KERNEL void count_remainders(std::span<uint32_t> bins, std::span<uint32_t> view, std::span<uint32_t> seen,
                                     bool watch) {
  const uint32_t i = thread_id().x, bin = i % bins.size();
  std::atomic_ref(bins[bin]).fetch_add(1, std::memory_order_relaxed);
  if (watch) seen[i] = std::atomic_ref(view[bin]).load(std::memory_order_relaxed) != 0;
}

/// Each stretch has one form of condition on the thread's place. The last two also have work for the other threads.
TREADLE_KERNEL TREADLE_GROUP(128) void first_threads(std::span<uint32_t> out, int limit) {
  TREADLE_SHARED uint32_t flags[128];
  const int place = local_id().x;
  flags[place] = 0;
  barrier();
  if (place < limit) flags[place] |= 1;
  barrier();
  if (limit >= place) flags[place] |= 2;
  barrier();
  if (place == limit) flags[place] |= 4;
  barrier();
  if (place < 3) flags[place] |= 8;
  if (place < limit) flags[place] |= 16;
  barrier();
  if (place > limit) flags[place] |= 32;
  barrier();
  uint32_t kept = 64;
  if (place < limit) kept = flags[place] << 8;
  barrier();
  out[thread_id().x] = flags[place] | kept;
}

/// Adds to each cell of a volume its own index.
TREADLE_KERNEL void number_cells(std::span<uint32_t> cells) {
  const auto at = thread_id(), size = thread_count();
  const uint32_t index = (at.z * size.y + at.y) * size.x + at.x;
  cells[index] += index;
}
