// The two 16-bit floating-point types, the same on the host and in kernels.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#ifdef TREADLE_COMPILER
#include <treadle/kernel/builtins.hpp>
#endif

namespace treadle {
namespace detail {

inline constexpr uint32_t f32_sign = 0x80000000, f32_infinity = 0x7f800000;

/// `value >> shift`, rounded to nearest with ties to even.
constexpr uint32_t shift_rounding(uint32_t value, uint32_t shift) {
  return (value + (1U << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

/// `value` as a float that rounds to 16 bits as `value` itself would: an inexact result has its last bit set.
template <class T>
constexpr float round_to_odd(T value) {
  if constexpr (std::is_floating_point_v<T> && sizeof(T) > sizeof(float)) {
    const auto nearest = static_cast<float>(value);
    const bool above = nearest > value, below = nearest < value;
    const uint32_t toward_zero = std::bit_cast<uint32_t>(nearest) - (value < 0 ? below : above);
    return std::bit_cast<float>(toward_zero | (above || below));
  } else if constexpr (std::is_integral_v<T> && sizeof(T) >= sizeof(float)) {
    using Unsigned = std::make_unsigned_t<T>;
    const Unsigned magnitude = value > 0 ? value : -static_cast<Unsigned>(value);
    const Unsigned lost = (Unsigned{1} << std::bit_width(magnitude >> std::numeric_limits<float>::digits)) - 1;
    const auto result = static_cast<float>((magnitude | ((magnitude & lost) + lost)) & ~lost);
    return value == 0 || value > 0 ? result : -result;
  } else {
    return static_cast<float>(value);
  }
}

/// IEEE binary16: 5 bits of exponent and 10 of fraction.
struct Binary16 {
  static constexpr int fraction_bits = 10;
  static constexpr uint32_t infinity = 0x7c00;
  /// The exponent biases, 127 and 15, differ by this in a float's bits.
  static constexpr uint32_t rebias = (127 - 15) << 23;

  static constexpr float widen(uint16_t bits) {
#ifdef TREADLE_COMPILER
    if (!std::is_constant_evaluated()) return builtin::treadle_f16_to_f32(bits);
#endif
    const uint32_t magnitude = bits & 0x7fffU;
    uint32_t result = (magnitude << 13) + rebias;
    if (magnitude >= infinity) result |= f32_infinity;
    if (magnitude < 1U << fraction_bits) result = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(result | ((bits & 0x8000U) << 16));
  }

  static constexpr uint16_t narrow(float value) {
#ifdef TREADLE_COMPILER
    if (!std::is_constant_evaluated()) return builtin::treadle_f32_to_f16(value);
#endif
    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = bits & ~f32_sign;
    uint32_t result = 0;
    if (magnitude > f32_infinity)
      result = infinity | 0x200;
    else if (magnitude >= std::bit_cast<uint32_t>(0x1p16F))
      result = infinity;
    else if (magnitude >= std::bit_cast<uint32_t>(0x1p-14F))
      result = shift_rounding(magnitude - rebias, 13);
    else if (magnitude >= std::bit_cast<uint32_t>(0x1p-25F))  // A denormal counts steps of 2^-24.
      result = shift_rounding((magnitude & 0x7fffff) | 0x800000, 126 - (magnitude >> 23));
    return static_cast<uint16_t>(result | ((bits & f32_sign) >> 16));
  }
};

/// The upper half of a float: 8 bits of exponent and 7 of fraction.
struct Brain16 {
  static constexpr int fraction_bits = 7;

  static constexpr float widen(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

  static constexpr uint16_t narrow(float value) {
    const auto bits = std::bit_cast<uint32_t>(value);
    return static_cast<uint16_t>((bits & ~f32_sign) > f32_infinity ? (bits >> 16) | 0x40 : shift_rounding(bits, 16));
  }
};

/// What `f16` and `bf16` share. Arithmetic on two of a kind is done in float and rounded back, which is correctly
/// rounded; arithmetic with any other type converts to float.
template <class Self, class Format>
struct Float16 {
  /// The encoding.
  uint16_t bits;

  Float16() = default;  // NOLINT(bugprone-crtp-constructor-accessibility): the types inherit these constructors
  /// Rounds to nearest, ties to even.
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr Float16(T value) : bits(Format::narrow(round_to_odd(value))) {}
  /// Rounds a number of the other 16-bit type.
  template <class Other, class OtherFormat>
  explicit constexpr Float16(Float16<Other, OtherFormat> value) : Float16(static_cast<float>(value)) {}

  /// The number with this encoding.
  static constexpr Self from_bits(uint16_t bits) { return std::bit_cast<Self>(bits); }

  /// Exact.
  constexpr operator float() const { return Format::widen(bits); }

  constexpr Self operator+() const { return from_bits(bits); }
  constexpr Self operator-() const { return from_bits(bits ^ 0x8000); }

#define TREADLE_OPERATOR(op)                               \
  template <std::same_as<Self> T>                          \
  friend constexpr Self operator op(T a, T b) {            \
    return static_cast<float>(a) op static_cast<float>(b); \
  }                                                        \
  constexpr Self& operator op## = (float b) {              \
    bits = Format::narrow(static_cast<float>(*this) op b); \
    return static_cast<Self&>(*this);                      \
  }
  TREADLE_OPERATOR(+)
  TREADLE_OPERATOR(-)
  TREADLE_OPERATOR(*)
  TREADLE_OPERATOR(/)
#undef TREADLE_OPERATOR
};

/// `std::numeric_limits` for a 16-bit format.
template <class T, class Format>
struct Float16Limits : std::numeric_limits<float> {
  static constexpr bool is_iec559 = std::is_same_v<Format, Binary16>;
  static constexpr int digits = Format::fraction_bits + 1;
  static constexpr int max_exponent = 1 << (15 - digits), min_exponent = 3 - max_exponent;
  // log10(2) is near enough 0.301 at these sizes.
  static constexpr int digits10 = (digits - 1) * 301 / 1000, max_digits10 = 2 + digits * 301 / 1000;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000, min_exponent10 = (min_exponent - 1) * 301 / 1000;

  static constexpr T infinity() { return power_of_two(max_exponent); }
  static constexpr T max() { return T::from_bits(infinity().bits - 1); }
  static constexpr T lowest() { return -max(); }
  static constexpr T min() { return power_of_two(min_exponent - 1); }
  static constexpr T denorm_min() { return T::from_bits(1); }
  static constexpr T epsilon() { return power_of_two(1 - digits); }
  static constexpr T round_error() { return power_of_two(-1); }
  static constexpr T quiet_NaN() { return T::from_bits(infinity().bits | (1 << (digits - 2))); }
  static constexpr T signaling_NaN() { return T::from_bits(infinity().bits | 1); }

 private:
  static constexpr T power_of_two(int n) { return T::from_bits((n + max_exponent - 1) << Format::fraction_bits); }
};

}  // namespace detail

/// An IEEE half-precision number: 11 bits of precision, up to 65504.
struct f16 : detail::Float16<f16, detail::Binary16> {
  using Float16::Float16;
};

/// A bfloat16 number: 8 bits of precision, with the range of a float.
struct bf16 : detail::Float16<bf16, detail::Brain16> {
  using Float16::Float16;
};

}  // namespace treadle

template <>
class std::numeric_limits<treadle::f16>
    : public treadle::detail::Float16Limits<treadle::f16, treadle::detail::Binary16> {};
template <>
class std::numeric_limits<treadle::bf16>
    : public treadle::detail::Float16Limits<treadle::bf16, treadle::detail::Brain16> {};
