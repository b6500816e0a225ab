// The hardware's approximations, for kernels that can trade accuracy for speed. Denormals may count as zero.
#pragma once

#include <numbers>

#include <treadle/kernel/builtins.hpp>

namespace treadle::fast {

/// 2 to the power `x`.
inline float exp2(float x) { return builtin::treadle_approximate(builtin::Approximation::exp2, x); }

/// e to the power `x`. The relative error grows with `|x|`.
inline float exp(float x) { return exp2(x * std::numbers::log2e_v<float>); }

/// The logarithm to base 2 of a positive number. Near 1 the error is small only in absolute terms.
inline float log2(float x) { return builtin::treadle_approximate(builtin::Approximation::log2, x); }

/// The natural logarithm, likewise.
inline float log(float x) { return log2(x) * std::numbers::ln2_v<float>; }

/// A positive `x` to the power `y`.
inline float pow(float x, float y) { return exp2(y * log2(x)); }

/// The sine, with a small absolute error from -pi to pi.
inline float sin(float x) { return builtin::treadle_approximate(builtin::Approximation::sin, x); }

/// The cosine, likewise.
inline float cos(float x) { return builtin::treadle_approximate(builtin::Approximation::cos, x); }

/// The square root.
inline float sqrt(float x) { return builtin::treadle_approximate(builtin::Approximation::sqrt, x); }

/// One over the square root.
inline float rsqrt(float x) { return builtin::treadle_approximate(builtin::Approximation::rsqrt, x); }

/// `1 / x`, for `|x|` up to 2^126.
inline float reciprocal(float x) { return builtin::treadle_approximate(builtin::Approximation::reciprocal, x); }

/// `x / y`, for `|y|` up to 2^126.
inline float divide(float x, float y) { return x * reciprocal(y); }

/// The hyperbolic tangent, with a small absolute error everywhere.
inline float tanh(float x) {
  constexpr float saturated = 10;  // tanh(10) rounds to 1.
  return 1 - 2 * reciprocal(exp2((x > saturated ? saturated : x) * (2 * std::numbers::log2e_v<float>)) + 1);
}

}  // namespace treadle::fast
