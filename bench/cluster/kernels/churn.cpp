#include <treadle/kernel.hpp>

/// Arithmetic alone, with no memory traffic to share.
TREADLE_KERNEL void churn(uint32_t seed, uint32_t rounds, std::span<uint32_t> out) {
  const uint32_t i = treadle::thread_id().x;
  uint32_t x = seed + i;
  for (uint32_t round = 0; round < rounds; ++round) x = (x ^ (x >> 15)) * 2654435761U + round;
  out[i] = x;
}
