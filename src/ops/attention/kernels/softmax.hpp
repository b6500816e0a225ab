// A row's softmax, found a few scores at a time. Scores count powers of two.
#pragma once

#include <cmath>
#include <limits>

#include <treadle/kernel.hpp>

namespace treadle::attention {

/// The score of a key that a query does not see.
inline constexpr float hidden = -std::numeric_limits<float>::infinity();

/// The least score of one that it sees.
inline constexpr float least_score = std::numeric_limits<float>::lowest();

/// The larger, in one instruction. A NaN may be passed over: its own weight takes it to the output.
inline float larger(float a, float b) { return target::has(Feature::cuda) ? std::fmax(a, b) : b > a ? b : a; }

/// The weights so far are `exp2(score - peak)`, and add up to `total`. The peak starts finite, so that a hidden key
/// weighs nothing even before any has been seen.
struct Softmax {
  float peak = least_score, total = 0;

  /// Makes room for scores up to `top`. Returns what the row's sums so far must be multiplied by.
  float raise(float top) {
    const float before = peak;
    peak = larger(peak, top);
    const float shrink = fast::exp2(before - peak);
    total *= shrink;
    return shrink;
  }

  /// Counts the score `value * factor`, and returns its weight.
  float weigh(float value, float factor = 1) {
    const float weight = fast::exp2(value * factor - peak);
    total += weight;
    return weight;
  }

  /// Counts the scores of `other`, whose peak is no higher. Returns what its sums must be multiplied by.
  float absorb(const Softmax& other) {
    const float weight = fast::exp2(other.peak - peak);
    total += weight * other.total;
    return weight;
  }

  /// The outputs, from their weighted sums over all keys.
  template <size_t N>
  vec<float, N> finish(const vec<float, N>& sums) const {
    const float inverse = 1 / total;
    return make_vec<float, N>([&](size_t i) { return total == 0 ? 0 : sums[i] * inverse; });
  }
};

}  // namespace treadle::attention
