// Kernels that are right everywhere, and some that are wrong on purpose wherever they do not run on the CPU.
#include <treadle/kernel.hpp>

using treadle::Feature;
using treadle::thread_id;
namespace target = treadle::target;

TREADLE_KERNEL void twice(std::span<const float> in, std::span<float> out) {
  out[thread_id().x] = 2 * in[thread_id().x];
}

TREADLE_KERNEL void bump(std::span<int> values, int amount, std::span<const int> /*unused*/) {
  values[thread_id().x] += amount;
}

struct Cell {
  int tag;
  float weights[2];
};

/// Wrong by 1 at 7, by 100 at 40, and by a rounding at 50.
TREADLE_KERNEL void planted(std::span<Cell> cells) {
  const uint32_t i = thread_id().x;
  const float error = target::has(Feature::cpu) ? 0 : i == 7 ? 1 : i == 40 ? 100 : i == 50 ? 0x1p-18F : 0;
  cells[i].weights[1] += static_cast<float>(i) + error;
}

TREADLE_KERNEL void gpu_only(std::span<int> out) {
  if (target::has(Feature::cpu)) target::require(Feature::cuda);
  out[0] = 1;
}

TREADLE_KERNEL void tickets(std::span<uint32_t> out) {
  out[1 + thread_id().x] = std::atomic_ref(out[0]).fetch_add(1, std::memory_order_relaxed);
}

TREADLE_KERNEL TREADLE_GROUP(64) void width(std::span<uint32_t> out) { out[thread_id().x] = treadle::subgroup::size(); }
