// What Treadle runs among another program's work.
#include <treadle/kernel.hpp>

using treadle::thread_id;

TREADLE_KERNEL void increase(std::span<int> values, int amount) { values[thread_id().x] += amount; }

/// Has narrow numbers, subgroups and float atomics, none of which may need an optional feature.
TREADLE_KERNEL TREADLE_GROUP(8, 8) void total(std::span<const treadle::f16> halves, std::span<const int8_t> bytes,
                                              std::span<float> sum) {
  const uint32_t i = treadle::local_id().y * 8 + treadle::local_id().x;
  const float own = treadle::group::sum(static_cast<float>(halves[i]) + bytes[i]);
  if (i == 0) std::atomic_ref(sum[0]).fetch_add(own);
}

TREADLE_KERNEL void halve(std::span<double> values) { values[thread_id().x] /= 2; }

TREADLE_KERNEL void tell(std::span<const int> values) { treadle::print("has {}\n", values[0]); }
