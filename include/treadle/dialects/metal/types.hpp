// Metal's numbers, vectors, constants and type traits.
#pragma once

#include <array>
#include <cfloat>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

#include <treadle/dialects/vector.hpp>

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned;
using ulong = unsigned long;
using half = _Float16;
using bfloat = treadle::bf16;

consteval half operator""h(long double value) { return static_cast<half>(value); }

#define TREADLE_VECTOR(T, N)                    \
  using T##N = treadle::dialects::Vector<T, N>; \
  using packed_##T##N = treadle::dialects::Vector<T, N, true>;
#define TREADLE_VECTORS(T) TREADLE_VECTOR(T, 2) TREADLE_VECTOR(T, 3) TREADLE_VECTOR(T, 4)
// clang-format off
TREADLE_VECTORS(bool) TREADLE_VECTORS(char) TREADLE_VECTORS(uchar) TREADLE_VECTORS(short) TREADLE_VECTORS(ushort)
TREADLE_VECTORS(int) TREADLE_VECTORS(uint) TREADLE_VECTORS(long) TREADLE_VECTORS(ulong)
TREADLE_VECTORS(half) TREADLE_VECTORS(bfloat) TREADLE_VECTORS(float)
// clang-format on
#undef TREADLE_VECTORS
#undef TREADLE_VECTOR

            template <class To, class From>
            constexpr To as_type(From value) {
  return __builtin_bit_cast(To, value);
}

#define INFINITY __builtin_inff()
#define HUGE_VALF INFINITY
#define NAN __builtin_nanf("")
#define MAXFLOAT FLT_MAX
#define HALF_MAX half(__FLT16_MAX__)
#define HALF_MIN half(__FLT16_MIN__)
#define HALF_EPSILON half(__FLT16_EPSILON__)
#define MAXHALF HALF_MAX
#define HUGE_VALH half(INFINITY)

#define TREADLE_CONSTANT(name, value)                             \
  inline constexpr auto M_##name##_F = static_cast<float>(value); \
  inline constexpr auto M_##name##_H = static_cast<half>(value);
TREADLE_CONSTANT(E, std::numbers::e)
TREADLE_CONSTANT(LOG2E, std::numbers::log2e)
TREADLE_CONSTANT(LOG10E, std::numbers::log10e)
TREADLE_CONSTANT(LN2, std::numbers::ln2)
TREADLE_CONSTANT(LN10, std::numbers::ln10)
TREADLE_CONSTANT(PI, std::numbers::pi)
TREADLE_CONSTANT(PI_2, std::numbers::pi / 2)
TREADLE_CONSTANT(PI_4, std::numbers::pi / 4)
TREADLE_CONSTANT(1_PI, std::numbers::inv_pi)
TREADLE_CONSTANT(2_PI, std::numbers::inv_pi * 2)
TREADLE_CONSTANT(2_SQRTPI, std::numbers::inv_sqrtpi * 2)
TREADLE_CONSTANT(SQRT2, std::numbers::sqrt2)
TREADLE_CONSTANT(SQRT1_2, std::numbers::sqrt2 / 2)
#undef TREADLE_CONSTANT

namespace metal {

template <class T, int N>
using vec = treadle::dialects::Vector<T, N>;
template <class T, int N>
using packed_vec = treadle::dialects::Vector<T, N, true>;

using std::array, std::conditional, std::conditional_t, std::enable_if, std::enable_if_t, std::false_type,
    std::integral_constant, std::is_integral, std::is_integral_v, std::is_same, std::is_same_v, std::is_unsigned,
    std::is_unsigned_v, std::make_unsigned_t, std::remove_cv, std::remove_cv_t, std::remove_reference_t, std::true_type;

template <class T>
inline constexpr bool is_floating_point_v = std::is_floating_point_v<T> || is_same_v<T, half> || is_same_v<T, bfloat>;
template <class T>
inline constexpr bool is_signed_v = std::is_signed_v<T> || is_floating_point_v<T>;

template <class T>
struct numeric_limits : std::numeric_limits<T> {};
template <>
struct numeric_limits<half> : std::numeric_limits<treadle::f16> {
  using Base = std::numeric_limits<treadle::f16>;
#define TREADLE_LIMIT(name) \
  static constexpr half name() { return as_type<half>(Base::name().bits); }
  // clang-format off
  TREADLE_LIMIT(min) TREADLE_LIMIT(max) TREADLE_LIMIT(lowest) TREADLE_LIMIT(epsilon) TREADLE_LIMIT(infinity)
  TREADLE_LIMIT(quiet_NaN) TREADLE_LIMIT(denorm_min)
  // clang-format on
#undef TREADLE_LIMIT
};

enum class access { sample, read, write, read_write };

#define TREADLE_REFUSE(name, what) \
  template <class T, auto... Rest> \
  struct __attribute__((unavailable("Treadle has no " what))) name {};
TREADLE_REFUSE(texture1d, "textures")
TREADLE_REFUSE(texture2d, "textures")
TREADLE_REFUSE(texture2d_array, "textures")
TREADLE_REFUSE(texture3d, "textures")
TREADLE_REFUSE(simdgroup_matrix, "SIMD-group matrices")
#undef TREADLE_REFUSE

}  // namespace metal
