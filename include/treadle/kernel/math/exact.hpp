// The functions whose results are exact: rounding, remainders, and those that handle exponents.
#pragma once

#include <climits>

#include <treadle/kernel/math/arithmetic.hpp>

namespace treadle::detail::math {

template <class T>
T round(T x) {
  // One half itself would carry the number just under it up to one.
  constexpr T under_half = T{0.5} - T{0.5} / huge<T>;
  return trunc(x + copysign(under_half, x));
}

template <class T>
T fdim(T x, T y) {
  return x <= y ? 0 : x - y;
}

template <class T>
T modf(T x, T* whole) {
  *whole = trunc(x);
  return copysign(*whole == x ? 0 : x - *whole, x);
}

/// Whether `x` has a mantissa and an exponent: it is not zero, infinite or NaN.
template <class T>
bool is_ordinary(T x) {
  return x != 0 && is_finite(x);
}

template <class T>
T frexp(T x, int* exponent) {
  const Scaled<T> parts = decompose(abs(x), 0.5);
  *exponent = is_ordinary(x) ? parts.exponent : 0;
  return is_ordinary(x) ? copysign(parts.mantissa, x) : x;
}

template <class T, class Integer>
T ldexp(T x, Integer n) {
  const auto within = [](auto value, int limit) -> int {
    return value < -limit ? -limit : value > limit ? limit : value;
  };
  const auto [mantissa, exponent] = decompose(abs(x));
  const T result = scale(mantissa, within(exponent + within(n, 4 * bias<T>), 2 * (bias<T> - 1)));
  return is_ordinary(x) ? copysign(result, x) : x;
}

template <class T>
T logb(T x) {
  const T exponent = decompose(abs(x)).exponent;
  return is_ordinary(x) ? exponent : x == 0 ? -infinity<T> : abs(x);
}

template <class T>
int ilogb(T x) {
  // FP_ILOGB0 and FP_ILOGBNAN, as the host's C library has them.
#ifdef __x86_64__
  constexpr int of_zero = INT_MIN, of_nan = INT_MIN;
#else
  constexpr int of_zero = -INT_MAX, of_nan = INT_MAX;
#endif
  const int exponent = decompose(abs(x)).exponent;
  // NOLINTNEXTLINE(misc-redundant-expression): NaN
  return is_ordinary(x) ? exponent : x == 0 ? of_zero : x != x ? of_nan : INT_MAX;
}

template <class T>
T nextafter(T x, T y) {
  // Compared as integers, so that denormals count on a device that flushes them.
  const Bits<T> from = to_bits(x), to = to_bits(y), sign = to_bits(-T{0});
  const bool outward = (from & sign) == (to & sign) && to > from;
  const Bits<T> step = (from & ~sign) == 0 ? (to & sign) | 1 : outward ? from + 1 : from - 1;
  const T result = from_bits(from == to || ((from | to) & ~sign) == 0 ? to : step);
  return x != x || y != y ? nan<T> : result;  // NOLINT(misc-redundant-expression): NaN
}

/// What is left of a division that rounds toward zero, and the quotient's last bits.
template <class T>
struct Division {
  T rest;
  uint32_t quotient;
};

/// Divides `|x|` by `|y|` exactly. The rest is NaN where C's `fmod` is.
template <class T>
Division<T> long_division(T x, T y) {
  // Bits of quotient a step: few enough that a division 2.5 units out still finds them to within one.
  constexpr int stride = digits<T> - 5;
  const auto [divisor, exponent] = decompose(abs(y));
  auto [rest, dividend_exponent] = decompose(abs(x));
  const bool defined = is_finite(x) && abs(y) > 0, divides = defined && abs(x) >= abs(y);
  const T inverse = reciprocal(divisor);
  uint32_t quotient = 0;
  int left = divides ? dividend_exponent - exponent : 0;
  do {
    const int step = left < stride ? left : stride;
    rest *= power_of_two<T>(step);
    const T digit = rint(rest * inverse);
    const Pair<T> taken = exact_product(digit, divisor);
    rest = rest - taken.high - taken.low;
    quotient =
        (step < 32 ? quotient << step : 0) + static_cast<uint32_t>(to_bits(digit + rounder<T>) - to_bits(rounder<T>));
    left -= step;
  } while (left > 0);
  const T result = scale(rest < 0 ? rest + divisor : rest, exponent);
  return {divides ? result : defined ? abs(x) : nan<T>, divides ? quotient - (rest < 0) : 0};
}

template <class T>
T fmod(T x, T y) {
  return copysign(long_division(x, y).rest, x);
}

template <class T>
T remquo(T x, T y, int* last_bits) {
  const auto [rest, quotient] = long_division(x, y);
  const bool up = is_finite(y) && ((quotient & 1) != 0 ? 2 * rest >= abs(y) : 2 * rest > abs(y));
  const int low = (quotient + up) & 7;
  *last_bits = (x < 0) != (y < 0) ? -low : low;
  return times_sign(up ? rest - abs(y) : rest, x);
}

template <class T>
T remainder(T x, T y) {
  int unused;
  return remquo(x, y, &unused);
}

}  // namespace treadle::detail::math
