// The error and gamma functions.
#pragma once

#include <treadle/kernel/math/exponential.hpp>
#include <treadle/kernel/math/logarithm.hpp>
#include <treadle/kernel/math/trigonometry.hpp>

namespace treadle::detail::math {

template <class T>
T erf(T x) {
  // Where the series ends, and the result has rounded to one.
  constexpr T limit = is_float<T> ? 4 : 6;
  const T a = abs(x), near = mad(a, erf_series(a * a), a), far = 1 - exp2(log2_erfc_series(fmin(a, limit) - 1));
  return copysign(a > 1 ? far : near, x);
}

template <class T>
T erfc(T x) {
  // Where the series ends, and the result has underflowed.
  constexpr T limit = is_float<T> ? 10.5 : 27.5;
  const T a = abs(clamp(x, limit)), t = (a - 3) * reciprocal(a + 3);
  const Pair<T> square = exact_product(a, a);
  const T series = erfc_series(t), inverse = reciprocal(mad(a, 2, 1));
  // The rounding of a^2 is put back to first order.
  const T tail = mad(inverse, mad(-square.low, series + 1, series), inverse) * exp(-square.high);
  return x < 0 ? 2 - tail : tail;
}

/// Stirling's series takes over from here.
template <class T>
inline constexpr T stirling_start = 8;

/// `gamma(x) = exp(logarithm) * factor`, or divided by `factor` if `divides`.
template <class T>
struct GammaParts {
  T logarithm, factor;
  bool divides;
};

/// Steps from an `x` between -1/2 and `stirling_start` to within 1/2 of two.
template <class T>
GammaParts<T> gamma_by_steps(T x) {
  const T whole = rint(x), t = x - whole;
  T factor = whole == 0 ? mad(x, x, x) : whole == 1 ? x : 1;
#pragma unroll
  for (int step = 2; step < static_cast<int>(stirling_start<T>); ++step) factor *= whole > step ? t + step : 1;
  return {t * lgamma_series(t), factor, whole < 2};
}

/// `lgamma(x) - (x - 1/2) log(x) + x`.
template <class T>
Pair<T> stirling_rest(T x) {
  constexpr Pair<T> half_log_two_pi = constant<T>(0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55);
  const T inverse = reciprocal(fmin(x, huge<T>));
  return {half_log_two_pi.high, mad(inverse, stirling_series(inverse * inverse), half_log_two_pi.low)};
}

/// `1 / (gamma(a) gamma(-a))`, which is `-a sin(pi a) / pi`.
template <class T>
T reflection(T a) {
  a = fmin(a, huge<T>);
  const T quarters = rint(2 * a), rest = 2 * a - quarters;
  const Angle<T> angle{mad(rest, half_pi<T>.high, rest * half_pi<T>.low),
                       static_cast<int>(quarters - 4 * trunc(quarters / 4))};
  return a * sine_of(angle) * -std::numbers::inv_pi_v<T>;
}

template <class T>
T lgamma(T x) {
  const bool reflects = x < T{-0.5};
  const T a = reflects ? -x : x;
  const GammaParts<T> parts = gamma_by_steps(a);
  const T logarithm = log(a < stirling_start<T> ? abs(parts.factor) : a);
  const T small = parts.logarithm + (parts.divides ? -logarithm : logarithm);
  const Pair<T> rest = stirling_rest(a);
  const T large = mad(a - T{0.5}, logarithm - 1, rest.high - T{0.5} + rest.low);
  const T result = a < stirling_start<T> ? small : large;
  if (!reflects) return result + 0;  // The sum makes a zero positive.
  return trunc(a) == a ? infinity<T> : -log(abs(reflection(a))) - result;
}

template <class T>
T tgamma(T x) {
  // Beyond this, the result has overflowed or underflowed.
  constexpr T limit = is_float<T> ? 48 : 192;
  const bool reflects = x < T{-0.5};
  const T a = clamp(reflects ? -x : x, limit);
  const GammaParts<T> parts = gamma_by_steps(a);
  const bool small = a < stirling_start<T>;
  const Pair<T> power = times(a - T{0.5}, log_pair(a)), rest = stirling_rest(a);
  const Pair<T> first = exact_sum(power.high, -a), second = exact_sum(first.high, rest.high);
  const Pair<T> large = exact_sum(second.high, rest.low + (power.low + first.low + second.low));
  const Exponential<T> e = exp_parts(small ? parts.logarithm : large.high, small ? 0 : large.low);
  const T factor = small ? parts.factor : 1, mantissa = 1 + e.fraction;
  // The power of two goes in last, since gamma(a) overflows before gamma(-a) underflows.
  const T value = parts.divides ? mantissa / factor : mantissa * factor;
  if (!reflects) return x == 0 ? copysign(infinity<T>, x) : scale(value, e.exponent);
  return trunc(x) == x ? nan<T> : scale(1 / (value * reflection(-x)), -e.exponent);
}

}  // namespace treadle::detail::math
