#include "runtime/parallel.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>
#include <vector>

#include "runtime/stream_copy.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {
namespace {

/// A core moves about 10 GB/s, so this much takes 50 µs: several times the cost of waking another.
constexpr size_t grain_bytes = size_t{512} << 10;

/// A piece is a quarter of what is left of its share, so that few are needed and the last are small. Since costs may be
/// uneven, it is at most the larger of 16 grains and 3% of the share.
uint64_t piece_size(uint64_t left, uint64_t share, uint64_t grain) {
  return std::clamp(left / 4, grain, std::max(16 * grain, share / 32));
}

/// How much of one thread's share has been started, in a cache line of its own.
struct alignas(64) Share {
  std::atomic<uint64_t> taken = 0;
};

}  // namespace

void parallel_for(uint64_t count, uint64_t grain, const std::function<void(uint64_t, uint64_t)>& body) {
  if (count < 2 * grain) return body(0, count);
  // A fork leaves TBB's threads behind, perhaps holding its locks.
  static const uint32_t started_at = system::fork_depth();
  if (system::fork_depth() != started_at) return body(0, count);
  // Each thread starts on a share of its own, the same one each time, so that it streams through memory and finds in
  // its cache what it left there. Then it helps with the others' shares.
  const auto threads = static_cast<uint64_t>(tbb::this_task_arena::max_concurrency());
  const uint64_t sharers = std::min(threads, count / grain);
  const auto start_of = [&](uint64_t share) { return count / sharers * share + std::min(share, count % sharers); };
  std::vector<Share> shares(sharers);
  const auto work = [&](uint64_t own) {
    for (uint64_t turn = 0; turn < sharers; ++turn) {
      const uint64_t share = (own + turn) % sharers, start = start_of(share), length = start_of(share + 1) - start;
      std::atomic<uint64_t>& taken = shares[share].taken;
      for (uint64_t at = taken.load(std::memory_order_relaxed); at < length;) {
        const uint64_t end = std::min(at + piece_size(length - at, length, grain), length);
        if (taken.compare_exchange_weak(at, end, std::memory_order_relaxed))
          body(start + std::exchange(at, end), start + end);
      }
    }
  };
  // The caller may hold a device's lock, so while it waits it must not take up a task of the user's that wants it too.
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(uint64_t{0}, sharers, work, tbb::static_partitioner()); });
}

void parallel_copy(std::byte* destination, const std::byte* source, size_t bytes) {
  auto copy = [&](uint64_t first, uint64_t last) { std::memcpy(destination + first, source + first, last - first); };
  parallel_for(bytes, grain_bytes, std::ref(copy));
}

void staging_copy(std::byte* destination, const std::byte* source, size_t bytes) {
  if (bytes < 4 * grain_bytes) return parallel_copy(destination, source, bytes);
  constexpr size_t unit = size_t{64} << 10;
  auto copy = [&](uint64_t first, uint64_t last) {
    system::stream_copy(destination + first * unit, source + first * unit, std::min(last * unit, bytes) - first * unit);
  };
  parallel_for((bytes + unit - 1) / unit, 2, std::ref(copy));
}

void parallel_fill(std::byte* destination, uint32_t word, size_t bytes) {
  auto* words = reinterpret_cast<uint32_t*>(destination);
  auto fill = [&](uint64_t first, uint64_t last) {
    if (word == 0)
      std::memset(words + first, 0, (last - first) * sizeof word);
    else
      std::fill(words + first, words + last, word);
  };
  parallel_for(bytes / sizeof word, grain_bytes / sizeof word, std::ref(fill));
}

}  // namespace treadle::detail
