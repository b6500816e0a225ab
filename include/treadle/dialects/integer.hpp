// The functions of integers that the dialects share, for scalars and vectors alike, under OpenCL's names.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include <treadle/dialects/real.hpp>

namespace treadle::dialects {

/// Defines `name` by an expression in one lane's `parameters`, which may use the arguments' common type `T`.
#define TREADLE_EACH(name, parameters, ...)                              \
  template <Numeric... A>                                                \
  constexpr auto name(A... arguments) {                                  \
    using T = Common<A...>;                                              \
    return each<T>([] parameters { return __VA_ARGS__; }, arguments...); \
  }

/// An integer's bits.
template <class T>
constexpr auto bits_of(T x) {
  return static_cast<std::make_unsigned_t<T>>(x);
}

/// The upper half of a product.
template <class T>
constexpr T high_product(T a, T b) {
  if constexpr (sizeof(T) < 8) {
    using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    return static_cast<T>(static_cast<Wide>(a) * b >> 8 * sizeof(T));
  } else {
    const uint64_t a0 = a & UINT32_MAX, a1 = bits_of(a) >> 32, b0 = b & UINT32_MAX, b1 = bits_of(b) >> 32;
    const uint64_t middle = a1 * b0 + (a0 * b0 >> 32), carried = a0 * b1 + (middle & UINT32_MAX);
    // A negative factor is 2^64 less than its bits say.
    return a1 * b1 + (middle >> 32) + (carried >> 32) - (a < 0 ? b : 0) - (b < 0 ? a : 0);
  }
}

/// The nearest integer `T`, rounding towards zero. NaN gives 0.
template <class T, class From>
constexpr T saturated(From x) {
  constexpr T low = std::numeric_limits<T>::min(), high = std::numeric_limits<T>::max();
  if constexpr (std::is_integral_v<From>)
    return std::cmp_less(+x, +low) ? low : std::cmp_greater(+x, +high) ? high : static_cast<T>(x);
  else
    return x <= static_cast<From>(low) ? low : x >= static_cast<From>(high) ? high : x == x ? static_cast<T>(x) : 0;
}

/// The greater or the lesser of two numbers. A NaN is left out.
template <bool Greater, class T>
constexpr T extreme(T a, T b) {
  if constexpr (!std::is_integral_v<T> && !std::is_enum_v<T>)
    if (!std::is_constant_evaluated()) return Greater ? common::fmax(a, b) : common::fmin(a, b);
  return (Greater ? a < b : b < a) ? b : a;
}
constexpr auto least(auto a, auto b) { return extreme<false>(a, b); }
constexpr auto greatest(auto a, auto b) { return extreme<true>(a, b); }

template <class T>
constexpr T magnitude(T x) {
  if constexpr (std::is_integral_v<T>)
    return x < 0 ? -bits_of(x) : x;
  else
    return common::fabs(x);
}

// Clang's builtins for these would take a narrow integer as an int.
template <class T>
constexpr T saturated_sum(T a, T b) {
  T sum;
  return !__builtin_add_overflow(a, b, &sum) ? sum
         : b < 0                             ? std::numeric_limits<T>::min()
                                             : std::numeric_limits<T>::max();
}

template <class T>
constexpr T saturated_difference(T a, T b) {
  T rest;
  return !__builtin_sub_overflow(a, b, &rest) ? rest
         : b < 0                              ? std::numeric_limits<T>::max()
                                              : std::numeric_limits<T>::min();
}

namespace common {
// clang-format off
TREADLE_EACH(min, (T a, T b), least(a, b))
TREADLE_EACH(max, (T a, T b), greatest(a, b))
TREADLE_EACH(clamp, (T x, T low, T high), least(greatest(x, low), high))
TREADLE_EACH(abs, (T x), magnitude(x))
TREADLE_EACH(abs_diff, (T a, T b), bits_of(greatest(a, b)) - bits_of(least(a, b)))
TREADLE_EACH(add_sat, (T a, T b), saturated_sum(a, b))
TREADLE_EACH(sub_sat, (T a, T b), saturated_difference(a, b))
TREADLE_EACH(hadd, (T a, T b), (a & b) + ((a ^ b) >> 1))
TREADLE_EACH(rhadd, (T a, T b), (a | b) - ((a ^ b) >> 1))
TREADLE_EACH(mul_hi, (T a, T b), high_product(a, b))
TREADLE_EACH(mad_hi, (T a, T b, T c), bits_of(high_product(a, b)) + c)
TREADLE_EACH(mul24, (T a, T b), bits_of(a) * b)
TREADLE_EACH(mad24, (T a, T b, T c), bits_of(a) * b + c)
TREADLE_EACH(clz, (T x), std::countl_zero(bits_of(x)))
TREADLE_EACH(ctz, (T x), std::countr_zero(bits_of(x)))
TREADLE_EACH(popcount, (T x), std::popcount(bits_of(x)))
TREADLE_EACH(rotate, (T x, T count), std::rotl(bits_of(x), bits_of(count) % (8 * sizeof(T))))
// clang-format on
}  // namespace common

}  // namespace treadle::dialects
