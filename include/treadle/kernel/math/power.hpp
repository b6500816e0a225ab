// Powers and roots.
#pragma once

#include <treadle/kernel/math/exponential.hpp>
#include <treadle/kernel/math/logarithm.hpp>

namespace treadle::detail::math {

template <class T>
T pow(T x, T y) {
  const T power = exp(times(y, log_pair(abs(x))));
  const T magnitude = abs(x) == 1 || y == 0 ? 1 : power;
  const bool whole = trunc(y) == y, odd = whole && trunc(y / 2) != y / 2;
  const T real = odd ? copysign(magnitude, x) : magnitude;
  return x < 0 && is_finite(x) && !whole ? nan<T> : real;
}

template <class T>
T cbrt(T x) {
  const auto [mantissa, exponent] = decompose(abs(x));
  // The offset keeps the division from rounding negative exponents up.
  const int third = (exponent + 3 * bias<T>) / 3 - bias<T>;
  const T m = mantissa * power_of_two<T>(exponent - 3 * third);
  // Each of Newton's steps doubles the bits. The last has an exact residual, so that perfect cubes come out whole.
  T root = cbrt_estimate(static_cast<float>(m));
#pragma unroll
  for (int bits = 9; 2 * bits <= digits<T>; bits *= 2)
    root = mad(mad(m, reciprocal(root * root), -root), T{1} / 3, root);
  const Pair<T> square = exact_product(root, root), cube = times(root, square);
  root = mad(m - cube.high - cube.low, reciprocal(3 * square.high), root);
  const T result = copysign(root * power_of_two<T>(third), x);
  return x != 0 && is_finite(x) ? result : x;
}

/// A power of two that brings `x` near enough one to square it.
template <class T>
int balancing_exponent(T x) {
  // With these, the largest number and the smallest denormal both have normal squares.
  constexpr int threshold = bias<T> / 3, shift = bias<T> * 3 / 4;
  return x > power_of_two<T>(threshold) ? -shift : x < power_of_two<T>(-threshold) ? shift : 0;
}

template <class T>
T hypot(T x, T y) {
  const int shift = balancing_exponent(fmax(abs(x), abs(y)));
  const T a = x * power_of_two<T>(shift), b = y * power_of_two<T>(shift);
  const T result = sqrt(mad(a, a, b * b)) * power_of_two<T>(-shift);
  return abs(x) == infinity<T> || abs(y) == infinity<T> ? infinity<T> : result;
}

}  // namespace treadle::detail::math
