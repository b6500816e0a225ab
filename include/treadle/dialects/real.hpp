// The functions of real numbers that the dialects share, for scalars and vectors alike. 16-bit numbers go through
// float.
#pragma once

#include <numbers>

#include <treadle/dialects/vector.hpp>
#include <treadle/kernel/math.hpp>

namespace treadle::dialects {

/// The type of a real function's result, and the type in which it is computed.
template <class T>
using Real = std::conditional_t<std::is_integral_v<T>, float, T>;
template <class T>
using Working = std::conditional_t<std::is_same_v<T, double>, double, float>;

/// Defines `name` by an expression in one lane's `parameters`. These may use `T`, the working type, and `Result` may be
/// `R`, the arguments' own.
#define TREADLE_REAL(Result, name, parameters, ...)                           \
  template <Numeric... A>                                                     \
  auto name(A... arguments) {                                                 \
    using R = Real<Common<A...>>;                                             \
    using T [[maybe_unused]] = Working<R>;                                    \
    return each<Result>([] parameters { return __VA_ARGS__; }, arguments...); \
  }
#define TREADLE_UNARY(name) TREADLE_REAL(R, name, (T x), math::name(x))
#define TREADLE_BINARY(name) TREADLE_REAL(R, name, (T x, T y), math::name(x, y))

namespace math = detail::math;

// LLVM turns these into products where the exponent is a small constant.
inline float power(float x, float y) { return __builtin_powf(x, y); }
inline double power(double x, double y) { return __builtin_pow(x, y); }

/// `x` half-turns as an angle from -1 to 1, exactly.
template <class T>
T half_turns(T x) {
  return x - 2 * math::rint(x / 2);
}

template <class T>
T sine_of_half_turns(T x) {
  const T turns = half_turns(x);
  return math::sin(std::numbers::pi_v<T> * (math::abs(turns) > T{0.5} ? math::copysign(T{1}, turns) - turns : turns));
}

namespace common {

// clang-format off
TREADLE_UNARY(exp) TREADLE_UNARY(exp2) TREADLE_UNARY(exp10) TREADLE_UNARY(expm1)
TREADLE_UNARY(log) TREADLE_UNARY(log2) TREADLE_UNARY(log10) TREADLE_UNARY(log1p) TREADLE_UNARY(logb)
TREADLE_UNARY(sqrt) TREADLE_UNARY(cbrt) TREADLE_BINARY(hypot)
TREADLE_UNARY(sin) TREADLE_UNARY(cos) TREADLE_UNARY(tan)
TREADLE_UNARY(asin) TREADLE_UNARY(acos) TREADLE_UNARY(atan) TREADLE_BINARY(atan2)
TREADLE_UNARY(sinh) TREADLE_UNARY(cosh) TREADLE_UNARY(tanh)
TREADLE_UNARY(asinh) TREADLE_UNARY(acosh) TREADLE_UNARY(atanh)
TREADLE_UNARY(round) TREADLE_UNARY(rint) TREADLE_UNARY(trunc)
TREADLE_BINARY(fmod) TREADLE_BINARY(fdim) TREADLE_BINARY(fmin) TREADLE_BINARY(fmax) TREADLE_BINARY(copysign)

TREADLE_REAL(R, fabs, (T x), math::abs(x))
TREADLE_REAL(R, floor, (T x), __builtin_elementwise_floor(x))
TREADLE_REAL(R, ceil, (T x), __builtin_elementwise_ceil(x))
TREADLE_REAL(R, fma, (T x, T y, T z), math::fma(x, y, z))
TREADLE_REAL(R, rsqrt, (T x), 1 / math::sqrt(x))
TREADLE_REAL(R, pow, (T x, T y), power(x, y))
TREADLE_REAL(R, powr, (T x, T y), x < 0 ? math::nan<T> : power(x, y))
TREADLE_REAL(R, ldexp, (T x, int n), math::ldexp(x, n))
TREADLE_REAL(int, ilogb, (T x), math::ilogb(x))
TREADLE_REAL(R, sinpi, (T x), sine_of_half_turns(x))
TREADLE_REAL(R, cospi, (T x), sine_of_half_turns(T{0.5} - math::abs(half_turns(x))))
TREADLE_REAL(R, tanpi, (T x), sinpi(x) / cospi(x))
TREADLE_REAL(R, mix, (T x, T y, T part), x + (y - x) * part)
TREADLE_REAL(R, step, (T edge, T x), x < edge ? 0 : 1)
TREADLE_REAL(R, sign, (T x), x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0)
TREADLE_REAL(R, saturate, (T x), math::fmin(math::fmax(x, T{0}), T{1}))
TREADLE_REAL(R, smoothstep, (T low, T high, T x),
             [](T t) { return t * t * (3 - 2 * t); }(saturate((x - low) / (high - low))))

TREADLE_REAL(bool, isnan, (T x), __builtin_isnan(x))
TREADLE_REAL(bool, isinf, (T x), __builtin_isinf(x))
TREADLE_REAL(bool, isfinite, (T x), __builtin_isfinite(x))
TREADLE_REAL(bool, isnormal, (auto x), __builtin_isnormal(x))
TREADLE_REAL(bool, signbit, (T x), __builtin_signbit(x))
TREADLE_REAL(bool, isunordered, (T x, T y), __builtin_isunordered(x, y))
TREADLE_REAL(bool, isordered, (T x, T y), !__builtin_isunordered(x, y))
    // clang-format on

    /// The part above `floor(x)`, which is always under 1.
    template <Numeric A>
    auto fract(A x) {
  using T = Element<A>;
  constexpr auto limit = static_cast<T>(1 - (sizeof(T) == 2 ? 0x1p-11 : sizeof(T) == 4 ? 0x1p-24 : 0x1p-53));
  return each<T>([](T value) { return isinf(value)   ? T{0}
                                      : isnan(value) ? value
                                                     : fmin(value - floor(value), limit); },
                 x);
}

template <Numeric A, Numeric B>
auto dot(A a, B b) {
  auto sum = lane(a, 0) * lane(b, 0);
  for (int i = 1; i < lanes<A>; ++i) sum += lane(a, i) * lane(b, i);
  return sum;
}

/// A fourth lane gives zero.
template <AnyVector A, AnyVector B>
auto cross(A a, B b) {
  return generate<Element<A>, lanes<A>>(
      [&](int i) { return i == 3 ? Element<A>{} : a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]; });
}

template <Numeric A>
auto length(A a) {
  const auto wide = each<Working<Element<A>>>([](auto x) { return x; }, a);
  return static_cast<Element<A>>(sqrt(dot(wide, wide)));
}

template <Numeric A, Numeric B>
auto distance(A a, B b) {
  return length(a - b);
}

/// Zero stays zero.
template <Numeric A>
auto normalize(A a) {
  const auto size = length(a);
  return a / (size == 0 ? 1 : size);
}

}  // namespace common

/// The hardware's approximations.
namespace approximate {
// clang-format off
#define TREADLE_FAST(name) TREADLE_REAL(R, name, (auto... x), fast::name(x...))
TREADLE_FAST(exp) TREADLE_FAST(exp2) TREADLE_FAST(log) TREADLE_FAST(log2)
TREADLE_FAST(sqrt) TREADLE_FAST(rsqrt) TREADLE_FAST(divide)
#undef TREADLE_FAST
// These languages allow any angle, and not every device does.
TREADLE_REAL(R, sin, (float x), fast::sin(half_turns(x * std::numbers::inv_pi_v<float>) * std::numbers::pi_v<float>))
TREADLE_REAL(R, cos, (float x), fast::cos(half_turns(x * std::numbers::inv_pi_v<float>) * std::numbers::pi_v<float>))
TREADLE_REAL(R, tan, (float x), fast::divide(sin(x), cos(x)))
TREADLE_REAL(R, exp10, (float x), fast::exp2(x * static_cast<float>(std::numbers::ln10 / std::numbers::ln2)))
TREADLE_REAL(R, log10, (float x), fast::log2(x) * static_cast<float>(std::numbers::ln2 / std::numbers::ln10))
TREADLE_REAL(R, powr, (float x, float y), fast::pow(x, y))
// clang-format on
}  // namespace approximate

/// Like `each`, for a function with a second result, which it gives through a pointer.
template <class A, class Second>
A each_with(auto function, A x, Second& second) {
  using T = Working<Element<A>>;
  std::conditional_t<std::is_integral_v<Element<Second>>, int, T> parts[std::max(lanes<A>, 1)];
  const A first =
      generate<Element<A>, lanes<A>>([&](int i) { return function(static_cast<T>(lane(x, i)), parts + i); });
  second = generate<Element<Second>, lanes<A>>([&](int i) { return parts[i]; });
  return first;
}

namespace common {
template <Numeric A, Numeric B>
A frexp(A x, B& exponent) {
  return each_with([](auto value, int* second) { return math::frexp(value, second); }, x, exponent);
}
template <Numeric A>
A modf(A x, A& whole) {
  return each_with([](auto value, auto* second) { return math::modf(value, second); }, x, whole);
}
template <Numeric A>
A sincos(A x, A& cosine) {
  return each_with([](auto angle, auto* second) { return math::sincos(angle, &angle, second), angle; }, x, cosine);
}
}  // namespace common

}  // namespace treadle::dialects
