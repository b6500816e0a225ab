// The functions behind <complex>. Like its products and quotients in kernels, they are meant for finite numbers.
#pragma once

#include <treadle/kernel/math/power.hpp>
#include <treadle/kernel/math/trigonometry.hpp>

namespace treadle::detail::math {

template <class T>
struct Complex {
  T real, imag;
};

/// Exchanges the parts, which turns an odd circular function into its hyperbolic twin.
template <class T>
Complex<T> exchange(Complex<T> z) {
  return {z.imag, z.real};
}

/// `(a cos(angle), b sin(angle))`. A zero angle gives a zero even if `b` has overflowed.
template <class T>
Complex<T> on_ellipse(T a, T b, T angle) {
  T sine, cosine;
  sincos(angle, &sine, &cosine);
  return {a * cosine, angle == 0 ? times_sign(angle, b) : b * sine};
}

template <class T>
Complex<T> cexp(Complex<T> z) {
  const T radius = exp(z.real);
  return on_ellipse(radius, radius, z.imag);
}

template <class T>
Complex<T> clog(Complex<T> z) {
  const T large = fmax(abs(z.real), abs(z.imag)), small = fmin(abs(z.real), abs(z.imag));
  // Near the unit circle, the radius has lost the digits that its logarithm needs.
  const T near = log1p(mad(large - 1, large + 1, small * small)) / 2, radius = hypot(z.real, z.imag), far = log(radius);
  return {radius > T{0.75} && radius < 2 ? near : far, atan2(z.imag, z.real)};
}

template <class T>
Complex<T> cpow(Complex<T> z, Complex<T> w) {
  const auto [a, b] = clog(z);
  const Complex<T> power = cexp<T>({mad(a, w.real, -b * w.imag), mad(a, w.imag, b * w.real)});
  if (w.real == 0 && w.imag == 0) return {1, 0};
  return z.real == 0 && z.imag == 0 && w.real > 0 ? Complex<T>{0, 0} : power;
}

template <class T>
Complex<T> csqrt(Complex<T> z) {
  const int shift = balancing_exponent(fmax(abs(z.real), abs(z.imag))) / 2;
  const T a = abs(z.real) * power_of_two<T>(2 * shift), b = z.imag * power_of_two<T>(2 * shift);
  const T large = sqrt((hypot(a, b) + a) / 2) * power_of_two<T>(-shift);
  const T small = large == 0 ? 0 : abs(z.imag) / (2 * large);
  return {z.real < 0 ? small : large, copysign(z.real < 0 ? large : small, z.imag)};
}

template <class T>
Complex<T> csinh(Complex<T> z) {
  return on_ellipse(sinh(z.real), cosh(z.real), z.imag);
}

template <class T>
Complex<T> ccosh(Complex<T> z) {
  return on_ellipse(cosh(z.real), sinh(z.real), z.imag);
}

template <class T>
Complex<T> ctanh(Complex<T> z) {
  const T t = tan(z.imag), s = sinh(clamp(z.real, saturation<T>)), secant_squared = mad(t, t, 1);
  const T divisor = mad(secant_squared, s * s, 1);
  return {secant_squared * s * sqrt(mad(s, s, 1)) / divisor, t / divisor};
}

template <class T>
Complex<T> csin(Complex<T> z) {
  return exchange(csinh(exchange(z)));
}

template <class T>
Complex<T> ccos(Complex<T> z) {
  return ccosh<T>({-z.imag, z.real});
}

template <class T>
Complex<T> ctan(Complex<T> z) {
  return exchange(ctanh(exchange(z)));
}

// The inverses go through the roots of 1 - z and 1 + z, which puts their branch cuts where C has them.

template <class T>
Complex<T> casin(Complex<T> z) {
  const Complex<T> a = csqrt<T>({1 - z.real, -z.imag}), b = csqrt<T>({1 + z.real, z.imag});
  return {atan2(z.real, a.real * b.real - a.imag * b.imag), asinh(a.real * b.imag - a.imag * b.real)};
}

template <class T>
Complex<T> cacos(Complex<T> z) {
  const Complex<T> a = csqrt<T>({1 - z.real, -z.imag}), b = csqrt<T>({1 + z.real, z.imag});
  return {2 * atan2(a.real, b.real), asinh(b.real * a.imag - b.imag * a.real)};
}

template <class T>
Complex<T> casinh(Complex<T> z) {
  return exchange(casin(exchange(z)));
}

template <class T>
Complex<T> cacosh(Complex<T> z) {
  const Complex<T> angle = cacos(z);
  return {abs(angle.imag), copysign(angle.real, z.imag)};
}

template <class T>
Complex<T> catanh(Complex<T> z) {
  const T a = abs(z.real), b = z.imag;
  return {copysign(log1p(4 * a / mad(1 - a, 1 - a, b * b)) / 4, z.real), atan2(2 * b, mad(1 - a, 1 + a, -b * b)) / 2};
}

template <class T>
Complex<T> catan(Complex<T> z) {
  return exchange(catanh(exchange(z)));
}

template <class T>
Complex<T> cproj(Complex<T> z) {
  const bool infinite = abs(z.real) == infinity<T> || abs(z.imag) == infinity<T>;
  return infinite ? Complex<T>{infinity<T>, copysign(T{0}, z.imag)} : z;
}

}  // namespace treadle::detail::math
