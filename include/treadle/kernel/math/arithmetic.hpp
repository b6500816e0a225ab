// The steps that the maths functions are built from: encodings, exact sums and products, and constants.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include <treadle/kernel/fast.hpp>
#include <treadle/kernel/target.hpp>

namespace treadle::detail::math {

template <class T>
inline constexpr bool is_float = std::is_same_v<T, float>;
template <class T>
using Bits = std::conditional_t<is_float<T>, uint32_t, uint64_t>;
template <class T>
inline constexpr int digits = std::numeric_limits<T>::digits;
template <class T>
inline constexpr int fraction_bits = digits<T> - 1;
template <class T>
inline constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T nan = std::numeric_limits<T>::quiet_NaN();
/// 2^digits: from here up, adding one changes nothing.
template <class T>
inline constexpr T huge = static_cast<T>(Bits<T>{1} << digits<T>);

#define TREADLE_INSTRUCTIONS(T, suffix)                                    \
  inline Bits<T> to_bits(T x) { return __builtin_bit_cast(Bits<T>, x); }   \
  inline T from_bits(Bits<T> bits) { return __builtin_bit_cast(T, bits); } \
  inline T abs(T x) { return __builtin_fabs##suffix(x); }                  \
  inline T copysign(T x, T y) { return __builtin_copysign##suffix(x, y); } \
  inline T sqrt(T x) { return __builtin_sqrt##suffix(x); }                 \
  inline T trunc(T x) { return __builtin_trunc##suffix(x); }               \
  inline T rint(T x) { return __builtin_roundeven##suffix(x); }            \
  inline T fmin(T x, T y) { return __builtin_fmin##suffix(x, y); }         \
  inline T fmax(T x, T y) { return __builtin_fmax##suffix(x, y); }         \
  inline T fma(T x, T y, T z) { return __builtin_fma##suffix(x, y, z); }
TREADLE_INSTRUCTIONS(float, f)
TREADLE_INSTRUCTIONS(double, )
#undef TREADLE_INSTRUCTIONS

/// Whether `fma` is one instruction that rounds once. Vulkan does not promise it.
inline bool fuses() {
  return target::has(Feature::cuda) || target::has(Feature::avx2) || target::has(Feature::aarch64) ||
         target::has(Feature::opencl);
}

/// `a * b + c`, fused or not as the device prefers.
template <class T>
T mad(T a, std::type_identity_t<T> b, std::type_identity_t<T> c) {
#pragma clang fp contract(on)
  return a * b + c;
}

/// A polynomial, highest power first.
template <class T, class... Rest>
T horner(T x, T sum, Rest... rest) {
  return ((sum = mad(sum, x, rest)), ...);
}

/// `1 / x` to within a few units in the last place, for `x` far from overflow and underflow.
inline float reciprocal(float x) { return target::has(Feature::cuda) ? fast::reciprocal(x) : 1 / x; }
inline double reciprocal(double x) { return 1 / x; }

/// `x` brought within `limit` of zero. A NaN stays one.
template <class T>
T clamp(T x, std::type_identity_t<T> limit) {
  x = x > limit ? limit : x;
  return x < -limit ? -limit : x;
}

template <class T>
bool is_finite(T x) {
  return abs(x) < infinity<T>;
}

/// `x`, negated if the sign of `y` is set.
template <class T>
T times_sign(T x, T y) {
  return from_bits(to_bits(x) ^ (to_bits(y) & to_bits(-T{0})));
}

/// 2^n, which must be normal.
template <class T>
T power_of_two(int n) {
  return from_bits((static_cast<Bits<T>>(n) + bias<T>) << fraction_bits<T>);
}

/// `x * 2^n`, for `x` near one and `|n|` up to twice the normal range. Only the second product can round.
template <class T>
T scale(T x, int n) {
  return x * power_of_two<T>(n >> 1) * power_of_two<T>(n - (n >> 1));
}

/// `mantissa * 2^exponent`.
template <class T>
struct Scaled {
  T mantissa;
  int exponent;
};

/// Splits a positive, finite `x` so that the mantissa is at least `low` and under twice that.
template <class T>
Scaled<T> decompose(T x, std::type_identity_t<T> low = 1) {
  const bool denormal = x < std::numeric_limits<T>::min();
  const Bits<T> bits = to_bits(x * (denormal ? huge<T> : 1));
  const auto exponent = static_cast<std::make_signed_t<Bits<T>>>(bits - to_bits(low)) >> fraction_bits<T>;
  return {from_bits(bits - (static_cast<Bits<T>>(exponent) << fraction_bits<T>)),
          static_cast<int>(exponent) - (denormal ? digits<T> : 0)};
}

/// A whole number in both forms.
template <class T>
struct Whole {
  T value;
  int integer;
};

/// Adding this to a small number rounds it to a whole one, which the low bits of the sum then hold.
template <class T>
inline constexpr T rounder = huge<T> / 4 * 3;

/// The whole number nearest to `a * b`, which must be under 2^22.
template <class T>
Whole<T> round_product(T a, std::type_identity_t<T> b) {
  const T sum = mad(a, b, rounder<T>);
  return {sum - rounder<T>, static_cast<int>(to_bits(sum) - to_bits(rounder<T>))};
}

/// A number held with extra precision, as the sum `high + low`.
template <class T>
struct Pair {
  T high, low;
};

/// `a + b` exactly, where `a` is zero or at least as large as `b`.
template <class T>
Pair<T> exact_sum(T a, T b) {
  const T sum = a + b;
  return {sum, b - (sum - a)};
}

/// `x` rounded to its first `kept` bits.
template <class T>
constexpr T leading(T x, int kept) {
  const Bits<T> unit = Bits<T>{1} << (digits<T> - kept);
  return __builtin_bit_cast(T, (__builtin_bit_cast(Bits<T>, x) + unit / 2) & -unit);
}

/// `a * b` exactly, barring overflow and underflow.
template <class T>
Pair<T> exact_product(T a, T b) {
  const T product = a * b;
  if (fuses()) return {product, fma(a, b, -product)};
  // Halves multiply without rounding.
  const T a1 = leading(a, digits<T> / 2), a2 = a - a1, b1 = leading(b, digits<T> / 2), b2 = b - b1;
  return {product, mad(a2, b2, mad(a2, b1, mad(a1, b2, mad(a1, b1, -product))))};
}

/// `a * b` with about twice the usual precision.
template <class T>
Pair<T> times(T a, Pair<T> b) {
  const auto [high, low] = exact_product(a, b.high);
  return {high, mad(a, b.low, low)};
}

/// The constant `high + low` as a pair of `T`, whose first part has `spare` zero bits at its end.
template <class T>
consteval Pair<T> constant(double high, double low, int spare = 0) {
  const T first = leading(static_cast<T>(high), digits<T> - spare);
  return {first, static_cast<T>(high - first + low)};
}

/// Enough spare bits to multiply by any exponent, a denormal's included, without rounding.
template <class T>
inline constexpr int exponent_room = is_float<T> ? 8 : 11;

template <class T, int Spare = 0>
inline constexpr Pair<T> ln2 = constant<T>(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56, Spare);
template <class T>
inline constexpr Pair<T> log2e = constant<T>(0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56);
template <class T>
inline constexpr Pair<T> half_pi = constant<T>(0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54);

}  // namespace treadle::detail::math
