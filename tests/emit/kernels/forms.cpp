// Between them these use all that the printer says in C's family. Any bytes are valid in their arguments.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>

#include <treadle/kernel.hpp>

using namespace treadle;

TREADLE_KERNEL void integers(std::span<const uint32_t> in, std::span<uint16_t> shorts, std::span<uint64_t> out) {
  constexpr std::array<uint8_t, 5> primes{2, 3, 5, 7, 11};
  const uint32_t i = thread_id().x, x = in[i];
  std::array<int8_t, 7> own{};
#pragma nounroll
  for (uint32_t turn = 0; turn < x % 9; ++turn) own[(x >> turn) % 7] -= primes[(x + turn) % 5];
  shorts[i] = static_cast<uint16_t>(uint32_t{shorts[i]} * static_cast<uint16_t>(x));
  out[i] = out[i] / (x | 1) + std::max<int8_t>(own[x % 7], -4) + std::popcount(x) + std::countl_zero(x >> i % 32) +
           std::countr_zero(x << i % 32) + __builtin_bitreverse32(x) + static_cast<int32_t>(x) % 13 + thread_count().x;
}

TREADLE_KERNEL void reals(std::span<const int16_t> in, std::span<f16> halves, std::span<vec<float, 4>> out) {
  const uint32_t i = thread_id().x;
  const float x = static_cast<float>(in[i]) / 16, size = std::fabs(x) + 1;
  halves[i] = f16(x);
  out[i] = {std::floor(x) + std::ceil(x) + std::trunc(x) + std::rint(x), std::fmin(std::sqrt(x), INFINITY),
            std::fma(x, x, halves[i]), fast::exp2(-size) + fast::log2(size) + fast::reciprocal(size)};
}

/// Leaves the same sums whatever the order.
TREADLE_KERNEL TREADLE_GROUP(8, 4) void atomics(std::span<const uint32_t> in, std::span<int32_t> out,
                                                std::span<float> total) {
  TREADLE_SHARED float sum;
  const uint32_t local = local_id().x + 8 * local_id().y, x = in[32 * group_id().x + local];
  if (local == 0) std::atomic_ref(sum).store(0);
  barrier();
  std::atomic_ref(sum).fetch_add(static_cast<float>(x % 100));
  std::atomic_ref(out[0]).fetch_xor(static_cast<int32_t>(x));
  __atomic_fetch_min(&out[1], static_cast<int32_t>(x), __ATOMIC_RELAXED);
  std::atomic_ref(total[0]).fetch_add(1);
  device_fence();
  barrier();
  if (local == 0) std::atomic_ref(out[2 + group_id().x]).exchange(static_cast<int32_t>(sum) + group_count().x);
}

/// Gives the same at every width of subgroup.
TREADLE_KERNEL TREADLE_GROUP(64) void cooperation(std::span<uint32_t> values) {
  const std::span words = dynamic_shared<uint32_t>();
  const uint32_t local = local_id().x, x = values[thread_id().x];
  words[local] = group::scan(x) + group::max(x) + subgroup::shuffle(x, subgroup::lane()) + subgroup::any(true);
  if (local % 5 == 0) return;
  barrier();
  values[thread_id().x] = words[63 - local] + words.size();
}

struct Settings {
  uint8_t device;
  std::array<int16_t, 5> steps;
  std::span<const uint32_t> table;
};

/// Has names that Metal or the generated code uses, and tells two buffers apart.
TREADLE_KERNEL void vertex(std::span<uint32_t> half, Settings settings, uint16_t constant, std::span<const uint8_t> v1,
                           std::span<const uint32_t> min, std::span<const uint32_t> größe) {
  const uint32_t i = thread_id().x;
  half[i] = std::min(min[i], größe[i]) + settings.device + settings.steps[v1[i] % 5] + settings.table[i] + constant +
            (min.data() == größe.data());
}
