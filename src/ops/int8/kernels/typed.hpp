// Elements whose type is known only when a kernel runs, and the rounding of reals to integers.
#pragma once

#include <bit>
#include <cmath>
#include <limits>

#include <treadle/dtype.hpp>
#include <treadle/kernel.hpp>

namespace treadle::int8 {

/// Calls `visit` with a value of the one among `Types` that `type` names, or else of the last.
template <class First, class... Types>
void with_type(DType type, auto visit) {
  if constexpr (sizeof...(Types) == 0)
    visit(First{});
  else
    type == dtype_of<First> ? visit(First{}) : with_type<Types...>(type, visit);
}

/// The bytes of a buffer as elements like `T`.
template <class T>
const T* as(T, std::span<const uint8_t> bytes) {
  return reinterpret_cast<const T*>(bytes.data());
}
template <class T>
T* as(T, std::span<uint8_t> bytes) {
  return reinterpret_cast<T*>(bytes.data());
}

/// The integers of a type.
struct Range {
  float lowest, highest;
};

/// That of u8, i8, u16 or i16.
inline Range range_of(DType type) {
  const float count = type == DType::u8 || type == DType::i8 ? 256 : 65536;
  const float lowest = type == DType::i8 || type == DType::i16 ? -count / 2 : 0;
  return {lowest, lowest + count - 1};
}

/// `x` rounded to nearest even, plus the whole number `zero`, and brought within `range`. NaN counts as zero.
inline int32_t round_into(float x, float zero, Range range) {
  // An addition rounds at full speed, where a GPU's conversions take eight turns.
  constexpr float rounder = detail::math::rounder<float>;
  const float within = std::fmin(std::fmax(x == x ? x : 0, range.lowest - zero), range.highest - zero);
  return std::bit_cast<int32_t>(within + rounder) - 2 * std::bit_cast<int32_t>(rounder) +
         std::bit_cast<int32_t>(zero + rounder);
}

/// `x / y`, rounded as IEEE 754 says even where the driver's division is not, since ties are common among quotients.
inline float divide(float x, float y) {
#pragma clang fp contract(off)
  const float estimate = x / y;
  if (target::has(Feature::cpu) || target::has(Feature::cuda)) return estimate;
  const auto [high, low] = detail::math::exact_product(estimate, y);
  const float correction = (x - high - low) / y;
  return detail::math::is_finite(correction) ? estimate + correction : estimate;
}

}  // namespace treadle::int8
