// What shaders need of the kernel language's maths and subgroup libraries. The reader calls `shader_NAME_TYPE`, where
// TYPE is that of the first argument; it widens narrower numbers first.
#include <bit>
#include <numbers>

#include <treadle/kernel/math.hpp>
#include <treadle/kernel/subgroup.hpp>

namespace {

using namespace treadle;
namespace math = detail::math;

template <class T>
constexpr bool is_real = std::is_floating_point_v<T>;

// Direct3D requires, and GPUs give, the result for zero when a float is denormal.
template <class T>
T flushed(T x) {
  if constexpr (math::is_float<T>)
    if (target::has(Feature::cpu) && math::abs(x) < std::numeric_limits<T>::min()) return math::copysign(T{0}, x);
  return x;
}

// Drivers multiply for small constant powers, and shaders have come to count on `pow(x, 2)` with a negative `x`.
template <class T>
T power(T x, T y) {
  if (__builtin_constant_p(y) && y >= 0 && y <= 8 && y == static_cast<int>(y)) {
    const int n = static_cast<int>(y);
    const T square = x * x, fourth = square * square;
    return (n & 1 ? x : 1) * (n & 2 ? square : 1) * (n & 4 ? fourth : 1) * (n & 8 ? fourth * fourth : 1);
  }
  if constexpr (math::is_float<T>)
    return y == 0 ? 1 : fast::pow(x, y);
  else
    return math::pow(x, y);
}

template <class T>
T smoothstep(T low, T high, T x) {
  const T t = math::fmin(math::fmax((x - low) / (high - low), T{0}), T{1});
  return t * t * (3 - 2 * t);
}

template <class T>
math::Scaled<T> split(T x) {
  math::Scaled<T> parts{};
  parts.mantissa = math::frexp(x, &parts.exponent);
  return parts;
}

template <class T>
T fraction(T x) {
  T whole = 0;
  return math::modf(x, &whole);
}

enum Mode : uint32_t { reduce, inclusive, exclusive };

// Combines the active lanes that are `among` those given.
template <class T>
T across(T x, T start, uint32_t mode, uint64_t among, auto combine) {
  const uint64_t lanes = subgroup::ballot(true) & among;
  if (mode == reduce) return detail::combine_lanes<false>(x, lanes, combine);
  x = detail::combine_lanes<true>(x, lanes, combine);
  return mode == inclusive ? x : detail::from_previous_lane(x, lanes, start);
}

// Unlike `subgroup::min` and `max`, a shader's pass over NaN.
template <bool Least, class T>
T extreme(T x, T start, uint32_t mode, bool whole, uint64_t among) {
  if constexpr (is_real<T>) x = __builtin_isnan(x) ? start : x;
  if (whole && mode == reduce) return Least ? subgroup::min(x) : subgroup::max(x);
  return across(x, start, mode, among, [](T a, T b) { return (a < b) == Least ? a : b; });
}

template <class T>
uint64_t match(T x) {
  uint64_t lanes = 0;
  for (uint64_t left = subgroup::ballot(true); left != 0;) {
    const uint32_t first = std::countr_zero(left);
    const bool same = subgroup::shuffle(x, first) == x || subgroup::lane() == first;
    const uint64_t found = subgroup::ballot(same);
    lanes = same ? found : lanes;
    left &= ~found;
  }
  return lanes;
}

uint64_t lanes_below(uint32_t end) { return end >= 64 ? ~uint64_t{0} : (uint64_t{1} << end) - 1; }

}  // namespace

// Every `auto` below is a number or void.
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"

// Defines the function `name` for one type, which its parts may use as `T`.
#define TREADLE_FOR(type, name, parameters, ...)                              \
  namespace for_##type {                                                      \
    extern "C" auto shader_##name##_##type parameters { return __VA_ARGS__; } \
  }
#define TREADLE_REAL(...) TREADLE_FOR(f32, __VA_ARGS__) TREADLE_FOR(f64, __VA_ARGS__)
#define TREADLE_WHOLE(...) TREADLE_FOR(u32, __VA_ARGS__) TREADLE_FOR(u64, __VA_ARGS__)
#define TREADLE_ANY(...) TREADLE_REAL(__VA_ARGS__) TREADLE_WHOLE(__VA_ARGS__)
#define TREADLE_EXACT(name) TREADLE_REAL(name, (T x), math::name(flushed(x)))
// Shader languages define these with the accuracy of the hardware's instructions.
#define TREADLE_FAST(name) \
  TREADLE_FOR(f32, name, (T x), fast::name(flushed(x))) TREADLE_FOR(f64, name, (T x), math::name(x))
#define TREADLE_LANES (T x, T start, uint32_t mode, [[maybe_unused]] bool whole, uint64_t among)

// clang-format off
namespace for_f32 { using T = float; }
namespace for_f64 { using T = double; }
namespace for_u8 { using T = uint8_t; }
namespace for_u16 { using T = uint16_t; }
namespace for_u32 { using T = uint32_t; using Signed = int32_t; }
namespace for_u64 { using T = uint64_t; using Signed = int64_t; }

TREADLE_FAST(exp) TREADLE_FAST(exp2) TREADLE_FAST(log) TREADLE_FAST(log2) TREADLE_FAST(sin) TREADLE_FAST(cos)
TREADLE_EXACT(sqrt) TREADLE_EXACT(tan)
TREADLE_EXACT(asin) TREADLE_EXACT(acos) TREADLE_EXACT(atan)
TREADLE_EXACT(sinh) TREADLE_EXACT(cosh) TREADLE_EXACT(tanh)
TREADLE_EXACT(asinh) TREADLE_EXACT(acosh) TREADLE_EXACT(atanh)
TREADLE_FOR(f32, rsqrt, (T x), fast::rsqrt(flushed(x)))
TREADLE_FOR(f64, rsqrt, (T x), 1 / math::sqrt(x))
TREADLE_REAL(atan2, (T y, T x), math::atan2(y, x))
TREADLE_REAL(pow, (T x, T y), power(x, y))
TREADLE_REAL(abs, (T x), math::abs(x))
TREADLE_REAL(trunc, (T x), math::trunc(x))
TREADLE_REAL(round, (T x), math::rint(x))
TREADLE_REAL(floor, (T x), __builtin_elementwise_floor(x))
TREADLE_REAL(ceil, (T x), __builtin_elementwise_ceil(x))
TREADLE_REAL(fract, (T x), x - __builtin_elementwise_floor(x))
TREADLE_REAL(sign, (T x), x > 0 ? T{1} : x < 0 ? T{-1} : T{0})
TREADLE_REAL(radians, (T x), flushed(x) * static_cast<T>(std::numbers::pi / 180))
TREADLE_REAL(degrees, (T x), flushed(x) * static_cast<T>(180 / std::numbers::pi))
TREADLE_REAL(min, (T x, T y), math::fmin(x, y))
TREADLE_REAL(max, (T x, T y), math::fmax(x, y))
TREADLE_REAL(clamp, (T x, T low, T high), math::fmin(math::fmax(x, low), high))
TREADLE_REAL(mix, (T x, T y, T t), x * (1 - t) + y * t)
TREADLE_REAL(step, (T edge, T x), x < edge ? T{0} : T{1})
TREADLE_REAL(smoothstep, (T low, T high, T x), smoothstep(low, high, x))
TREADLE_REAL(fma, (T x, T y, T z), math::is_float<T> ? math::mad(x, y, z) : math::fma(x, y, z))
TREADLE_REAL(remainder, (T x, T y), math::fmod(x, y))
TREADLE_REAL(modulo, (T x, T y), x - y * __builtin_elementwise_floor(x / y))
TREADLE_REAL(ldexp, (T x, int n), math::ldexp(x, n))
TREADLE_REAL(fraction, (T x), fraction(x))
TREADLE_REAL(significand, (T x), split(x).mantissa)
TREADLE_REAL(exponent, (T x), split(x).exponent)
TREADLE_REAL(to_f16, (T x), f16(x).bits)
TREADLE_FOR(f32, quantize, (T x), math::abs(x) < 0x1p-14F ? math::copysign(0.0F, x) : static_cast<T>(f16(x)))

TREADLE_FOR(u32, lanes_between, (T first, T end), lanes_below(end) & ~lanes_below(first))
TREADLE_FOR(u64, lowest_lane, (T lanes), std::countr_zero(lanes))
TREADLE_FOR(u64, highest_lane, (T lanes), 63 - std::countl_zero(lanes))
TREADLE_ANY(wave_shuffle, (T x, uint32_t lane), subgroup::shuffle(x, lane & (subgroup::size() - 1)))
TREADLE_ANY(wave_match, (T x), match(x))
TREADLE_ANY(wave_add, TREADLE_LANES,
            !whole ? across(x, start, mode, among, [](T a, T b) { return a + b; })
            : mode == reduce ? subgroup::sum(x) : mode == inclusive ? subgroup::scan(x) : subgroup::exclusive_scan(x))
TREADLE_ANY(wave_multiply, TREADLE_LANES, across(x, start, mode, among, [](T a, T b) { return a * b; }))
TREADLE_ANY(wave_min, TREADLE_LANES, extreme<true>(x, start, mode, whole, among))
TREADLE_ANY(wave_max, TREADLE_LANES, extreme<false>(x, start, mode, whole, among))
TREADLE_WHOLE(wave_signed_min, TREADLE_LANES, extreme<true, Signed>(x, start, mode, whole, among))
TREADLE_WHOLE(wave_signed_max, TREADLE_LANES, extreme<false, Signed>(x, start, mode, whole, among))
TREADLE_WHOLE(wave_and, TREADLE_LANES, across(x, start, mode, among, [](T a, T b) { return a & b; }))
TREADLE_WHOLE(wave_or, TREADLE_LANES, across(x, start, mode, among, [](T a, T b) { return a | b; }))
TREADLE_WHOLE(wave_xor, TREADLE_LANES, across(x, start, mode, among, [](T a, T b) { return a ^ b; }))

// Fills workgroup memory with `value`, a share to each thread.
#define TREADLE_CLEAR(type)                                                                              \
  TREADLE_FOR(type, clear, (T value, T* memory, uint32_t count, uint32_t thread, uint32_t threads), [&] { \
    for (uint32_t i = thread; i < count; i += threads) memory[i] = value;                                \
    builtin::treadle_barrier();                                                                          \
  }())
TREADLE_CLEAR(u8) TREADLE_CLEAR(u16) TREADLE_CLEAR(u32) TREADLE_CLEAR(u64)
    // clang-format on

    // The upper half of a product of 128 bits.
    extern "C" uint64_t shader_high_product_u64(uint64_t x, uint64_t y, bool is_signed) {
  const uint64_t x_low = x & UINT32_MAX, x_high = x >> 32, y_low = y & UINT32_MAX, y_high = y >> 32;
  const uint64_t middle = x_high * y_low + (x_low * y_low >> 32), other = x_low * y_high + (middle & UINT32_MAX);
  const uint64_t high = x_high * y_high + (middle >> 32) + (other >> 32);
  return is_signed ? high - (x >> 63 ? y : 0) - (y >> 63 ? x : 0) : high;
}
