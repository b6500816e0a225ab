// Exponentials and the hyperbolic functions.
#pragma once

#include <treadle/kernel/math/series.hpp>

namespace treadle::detail::math {

/// `2^exponent * (1 + fraction)`.
template <class T>
struct Exponential {
  T fraction;
  int exponent;
  /// The value times `2^shift`.
  T value(int shift = 0) const { return scale(1 + fraction, exponent + shift); }
};

/// Beyond this, `exp` has overflowed or underflowed, and within it the exponent suits `scale`.
template <class T>
inline constexpr T exp_limit = bias<T> + 1;

/// `exp(r) - 1`, for `|r|` up to ln(2) / 2.
template <class T>
T expm1_near_zero(Pair<T> r) {
  const T sum = r.high + r.low;
  return r.high + mad(sum * sum, exp_series(sum), r.low);
}

/// `exp(x + low)`, where the result's exponent must fit in `exponent_room`.
template <class T>
Exponential<T> exp_parts(T x, T low = 0) {
  constexpr Pair<T> step = ln2<T, exponent_room<T>>;
  const auto [k, exponent] = round_product(x, log2e<T>.high);
  return {expm1_near_zero<T>({mad(k, -step.high, x), mad(k, -step.low, low)}), exponent};
}

template <class T>
T exp(Pair<T> x) {
  return exp_parts(clamp(x.high, exp_limit<T>), abs(x.high) < exp_limit<T> ? x.low : 0).value();
}

template <class T>
T exp(T x) {
  if constexpr (is_float<T>) {
    if (target::has(Feature::cuda)) {
      // Only the power of two is clamped: what it leaves over overflows or underflows in the hardware's exp2.
      constexpr T offset = rounder<T> + bias<T>;
      const T sum = fmin(fmax(fma(x, log2e<T>.high, offset), rounder<T> + 1), offset + bias<T>);
      const T rest = fma(x, log2e<T>.low, fma(x, log2e<T>.high, offset - sum));
      return fast::exp2(rest) * from_bits(to_bits(sum) << fraction_bits<T>);
    }
  }
  return exp_parts(clamp(x, exp_limit<T>)).value();
}

template <class T>
T exp2(T x) {
  if constexpr (is_float<T>)
    if (target::has(Feature::cuda)) return fast::exp2(x);
  x = clamp(x, 2 * (bias<T> - 1));
  const auto [k, exponent] = round_product(x, 1);
  return scale(1 + expm1_near_zero<T>({(x - k) * ln2<T>.high, (x - k) * ln2<T>.low}), exponent);
}

template <class T>
T exp10(T x) {
  return exp(times(x, constant<T>(0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53)));  // ln(10)
}

/// Beyond this, `exp(-x)` is lost beside one.
template <class T>
inline constexpr T saturation = is_float<T> ? 18 : 38;

/// The value less one, for an exponent in the normal range.
template <class T>
T minus_one(Exponential<T> e) {
  const T power = power_of_two<T>(e.exponent);
  return mad(e.fraction, power, power - 1);
}

template <class T>
T expm1(T x) {
  const Exponential<T> e = exp_parts(clamp(x, exp_limit<T>));
  const T far = e.value() - 1, near = minus_one(e);
  return copysign(abs(x) < saturation<T> ? near : far, x);
}

template <class T>
T sinh(T x) {
  const T a = abs(x);
  const Exponential<T> e = exp_parts(clamp(a, exp_limit<T>));
  const T m = minus_one(e), far = e.value(-1), near = mad(m, reciprocal(m + 1), m) / 2;
  return copysign(a < saturation<T> ? near : far, x);
}

template <class T>
T cosh(T x) {
  const T half = exp_parts(clamp(abs(x), exp_limit<T>)).value(-1);
  return mad(reciprocal(fmin(half, huge<T>)), 0.25, half);
}

template <class T>
T tanh(T x) {
  const T m = minus_one(exp_parts(clamp(2 * abs(x), 2 * saturation<T>)));
  // Subtracting from one keeps large arguments from passing it, however the device divides.
  const bool large = m > 2;
  const T ratio = (large ? 2 : m) * reciprocal(m + 2);
  return copysign(large ? 1 - ratio : ratio, x);
}

}  // namespace treadle::detail::math
