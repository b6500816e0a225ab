// The circular functions and their inverses.
#pragma once

#include <treadle/kernel/math/angle.hpp>
#include <treadle/kernel/math/series.hpp>

namespace treadle::detail::math {

/// The sine of a reduced angle plus `quarters` quarter turns.
template <class T>
T sine_of(Angle<T> angle, uint32_t quarters = 0) {
  const T r = angle.rest, z = r * r;
  const T sine = mad(r * z, sin_series(z), r), cosine = mad(z, mad(z, cos_series(z), -0.5), 1);
  quarters += angle.quarters;
  const T value = (quarters & 1) != 0 ? cosine : sine;
  return (quarters & 2) != 0 ? -value : value;
}

template <class T>
T sin(T x) {
  return times_sign(sine_of(reduce_angle(x)), x);
}

template <class T>
T cos(T x) {
  return sine_of(reduce_angle(x), 1);
}

template <class T>
void sincos(T x, T* sine, T* cosine) {
  const Angle<T> angle = reduce_angle(x);
  *sine = times_sign(sine_of(angle), x);
  *cosine = sine_of(angle, 1);
}

template <class T>
T tan(T x) {
  T sine, cosine;
  sincos(x, &sine, &cosine);
  return sine / cosine;
}

/// `quarters * pi / 2 + x`.
template <class T>
T add_quarters(std::type_identity_t<T> quarters, T x) {
  return mad(quarters, half_pi<T>.high, mad(quarters, half_pi<T>.low, x));
}

/// `atan(t)`, for `|t|` up to one.
template <class T>
T atan_near_zero(T t) {
  return mad(t * (t * t), atan_series(t * t), t);
}

template <class T>
T atan(T x) {
  const T a = abs(x), inverse = reciprocal(fmin(a, huge<T> * huge<T>));
  const T angle = atan_near_zero(a > 1 ? inverse : a), complement = add_quarters(1, -angle);
  return copysign(a > 1 ? complement : angle, x);
}

template <class T>
T atan2(T y, T x) {
  const bool steep = abs(y) > abs(x), behind = copysign(T{1}, x) < 0;
  const T small = steep ? abs(x) : abs(y), large = steep ? abs(y) : abs(x);
  // Vulkan need not divide by the very largest or smallest numbers.
  const T factor = large > huge<T> ? 1 / huge<T> : huge<T>;
  const T quotient = small * factor / (large * factor), tie = large == 0 ? 0 : 1;
  const T angle = atan_near_zero(small == large ? tie : quotient);
  return copysign(add_quarters(steep ? 1 : behind ? 2 : 0, steep == behind ? angle : -angle), y);
}

/// `asin(|x|)` for `|x|` up to one half, and beyond that `acos(|x|)`.
template <class T>
T asin_or_acos(T x) {
  const T a = abs(x), half_gap = mad(a, -0.5, 0.5), root = sqrt(half_gap);
  const bool large = a > T{0.5};
  const T s = large ? root : a, z = large ? half_gap : a * a, angle = mad(s * z, asin_series(z), s);
  const T result = large ? 2 * angle : angle;
  return a > 1 ? nan<T> : result;
}

template <class T>
T asin(T x) {
  const T angle = asin_or_acos(x), complement = add_quarters(1, -angle);
  return copysign(abs(x) > T{0.5} ? complement : angle, x);
}

template <class T>
T acos(T x) {
  const T angle = copysign(asin_or_acos(x), x);
  const bool large = abs(x) > T{0.5};
  return add_quarters(!large ? 1 : x < 0 ? 2 : 0, large ? angle : -angle);
}

}  // namespace treadle::detail::math
