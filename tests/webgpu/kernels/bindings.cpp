// Kernels whose arguments strain WebGPU's rules for bindings, or that need what it lacks.
#include <atomic>
#include <treadle/kernel.hpp>

using treadle::thread_id;
using Quad = treadle::vec<uint32_t, 4>;

TREADLE_KERNEL void mix(std::span<const Quad> quads, std::span<const uint8_t> bytes, std::span<uint32_t> sums,
                        std::span<uint32_t> total) {
  const uint32_t i = thread_id().x;
  sums[i] = quads[i].x + quads[i].y + quads[i].z + quads[i].w + bytes[i];
  std::atomic_ref(total[0]).fetch_add(1, std::memory_order_relaxed);
}

/// Each buffer in turn gains the element of the one before it.
TREADLE_KERNEL void cascade(std::array<std::span<uint16_t>, 12> buffers) {
  const uint32_t i = thread_id().x;
  for (size_t k = 1; k < buffers.size(); ++k)
    if (!buffers[k].empty() && !buffers[k - 1].empty()) buffers[k][i] += buffers[k - 1][i];
}

/// Passes values to the other end of the group through two arguments that may be one buffer.
TREADLE_KERNEL TREADLE_GROUP(128) void mirror(std::span<uint32_t> near, std::span<const uint32_t> far,
                                              std::span<uint32_t> out) {
  near[thread_id().x] = thread_id().x;
  treadle::barrier();
  out[thread_id().x] = far[127 - thread_id().x];
}

/// Overwrites the counts of its own launch.
TREADLE_KERNEL TREADLE_GROUP(1) void recount(std::span<uint32_t> words) {
  treadle::barrier();
  words[treadle::group_id().x] = treadle::group_count().x + 1;
}

TREADLE_KERNEL TREADLE_GROUP(64) void count_lanes(std::span<uint32_t> out) {
  out[thread_id().x] = treadle::subgroup::sum(1U);
}

TREADLE_KERNEL void tenth(std::span<float> values) {
  values[0] += 1;
  values[1] = static_cast<float>(values[1] * 0.1);
}

TREADLE_KERNEL void count_wide(std::span<uint64_t> total) {
  total[1] = 0;
  ++std::atomic_ref(total[0]);
}
