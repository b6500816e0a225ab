// Seeded inputs, made quickly enough for hundreds of megabytes.
#pragma once

#include <random>
#include <vector>

#include "peer.hpp"

namespace treadle::bench {

/// A source of random numbers.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  /// 40 random bits.
  uint64_t bits() { return engine_() >> 24; }
  /// A number in `[low, high)`.
  float between(float low, float high) {
    return low + (high - low) * 0x1p-24F * static_cast<float>(static_cast<int32_t>(engine_() >> 40));
  }
  /// `count` such numbers, rounded to `T`.
  template <class T = float>
  std::vector<T> values(size_t count, float low = -1, float high = 1) {
    std::vector<T> result(count);
    for (T& value : result) value = T(between(low, high));
    return result;
  }

 private:
  // Knuth's MMIX constants. Only the high bits are good.
  std::linear_congruential_engine<uint64_t, 6364136223846793005U, 1442695040888963407U, 0> engine_;
};

/// A copy of the bytes of `values`.
template <class T>
Bytes bytes_of(const std::vector<T>& values) {
  auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

}  // namespace treadle::bench
