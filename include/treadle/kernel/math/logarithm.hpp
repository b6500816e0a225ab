// Logarithms and the inverse hyperbolic functions.
#pragma once

#include <treadle/kernel/math/series.hpp>

namespace treadle::detail::math {

/// Mantissas from here to twice this have the smallest logarithms.
template <class T>
inline constexpr T sqrt_half = static_cast<T>(0.70710678);

template <class T>
inline constexpr Pair<T> two_thirds = constant<T>(0x1.5555555555555p-1, 0x1.5555555555555p-55);

/// `log(1 + f) - f`, for a mantissa `1 + f`.
inline float log_tail(float f) { return f * f * mad(f, log_series(f), -0.5F); }
inline double log_tail(double f) {
  // log(1 + f) = 2 atanh(s), and 2 s = f - f^2 / 2 + s f^2 / 2.
  const double s = f / (2 + f), z = s * s, half_square = f * f / 2;
  return mad(s, mad(z, mad(z, atanh_series(z), two_thirds<double>.high), half_square), -half_square);
}

/// `result` if `x` is positive and finite, and otherwise what any logarithm of `x` is.
template <class T>
T or_special_log(T x, T result) {
  const T rest = x < infinity<T> ? result : x, not_positive = x == 0 ? -infinity<T> : nan<T>;
  return x <= 0 ? not_positive : rest;
}

/// `log(x) + correction`, for a correction too small to cancel.
template <class T>
T log(T x, T correction = -T{0}) {
  constexpr Pair<T> step = ln2<T, exponent_room<T>>;
  const auto [mantissa, exponent] = decompose(x, sqrt_half<T>);
  const T f = mantissa - 1, e = exponent;
  return or_special_log(x, mad(e, step.high, f + mad(e, step.low, log_tail(f) + correction)));
}

/// The logarithm in the base where those of e and 2 are as given.
template <class T>
T log_in_base(T x, Pair<T> of_e, Pair<T> of_two) {
  const auto [mantissa, exponent] = decompose(x, sqrt_half<T>);
  const T f = mantissa - 1, e = exponent;
  const T small = mad(log_tail(f), of_e.high, mad(f, of_e.low, e * of_two.low));
  return or_special_log(x, mad(e, of_two.high, mad(f, of_e.high, small)));
}

template <class T>
T log2(T x) {
  return log_in_base(x, log2e<T>, {1, 0});
}

template <class T>
T log10(T x) {
  return log_in_base(x, constant<T>(0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57),
                     constant<T>(0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59, exponent_room<T>));
}

template <class T>
T log1p(T x) {
  const T sum = 1 + x, correction = (x - (sum - 1)) * reciprocal(sum);
  const T result = log(sum, x < huge<T> ? correction : 0);
  return sum == 1 ? x : result;
}

/// `log(x)` with about ten more bits than `T` holds.
template <class T>
Pair<T> log_pair(T x) {
  constexpr Pair<T> step = ln2<T, exponent_room<T>>;
  const auto [mantissa, exponent] = decompose(x, sqrt_half<T>);
  const T f = mantissa - 1, e = exponent;
  // s = f / (2 + f), and what that division missed.
  const Pair<T> divisor = exact_sum(T{2}, f);
  const T inverse = reciprocal(divisor.high), s = f * inverse;
  const Pair<T> back = times(s, divisor);
  const T s_low = (f - back.high - back.low) * inverse;
  // log(1 + f) = 2 s + 2 s^3 / 3 + ..., whose slope is 2 (1 + s^2 + s^4 + ...).
  const Pair<T> square = exact_product(s, s), cube = times(s, square), third = times(cube.high, two_thirds<T>);
  const T z = square.high;
  T low = mad(cube.low, two_thirds<T>.high, third.low);
  low = mad(s_low, 2 * mad(z, z + 1, 1), low);
  low = mad(cube.high * z, atanh_series(z), low);
  const Pair<T> first = exact_sum(e * step.high, 2 * s), second = exact_sum(first.high, third.high);
  const Pair<T> sum = exact_sum(second.high, mad(e, step.low, low + (first.low + second.low)));
  return {or_special_log(x, sum.high), sum.low};
}

template <class T>
T asinh(T x) {
  const T a = abs(x), square = a * a, near = mad(square, reciprocal(1 + sqrt(1 + square)), a);
  const bool far = a > huge<T>;
  return copysign(log1p(far ? a : near) + (far ? ln2<T>.high : 0), x);
}

template <class T>
T acosh(T x) {
  const T t = x - 1, near = t + sqrt(mad(t, t, 2 * t));
  const bool far = x > huge<T>;
  const T result = log1p(far ? x : near) + (far ? ln2<T>.high : 0);
  return x < 1 ? nan<T> : result;
}

template <class T>
T atanh(T x) {
  const T a = abs(x), inside = log1p(2 * a / (1 - a)) / 2, outside = a == 1 ? infinity<T> : nan<T>;
  return copysign(a < 1 ? inside : outside, x);
}

}  // namespace treadle::detail::math
