// The functions of numbers that are OpenCL's alone, and its conversions.
#pragma once

#include <treadle/dialects/integer.hpp>

namespace treadle::dialects::opencl {

using namespace common;
using std::numbers::inv_pi_v;

// clang-format off
TREADLE_UNARY(erf) TREADLE_UNARY(erfc) TREADLE_UNARY(lgamma) TREADLE_UNARY(tgamma)
TREADLE_BINARY(remainder) TREADLE_BINARY(nextafter)
TREADLE_REAL(R, mad, (T a, T b, T c), a * b + c)
TREADLE_REAL(R, pown, (T x, int n), power(x, static_cast<T>(n)))
TREADLE_REAL(R, rootn, (T x, int n),
             n == 0 || (x < 0 && n % 2 == 0) ? math::nan<T>
                                             : math::copysign(power(math::abs(x), T{1} / n), n % 2 == 0 ? T{1} : x))
TREADLE_REAL(R, asinpi, (T x), math::asin(x) * inv_pi_v<T>)
TREADLE_REAL(R, acospi, (T x), math::acos(x) * inv_pi_v<T>)
TREADLE_REAL(R, atanpi, (T x), math::atan(x) * inv_pi_v<T>)
TREADLE_REAL(R, atan2pi, (T y, T x), math::atan2(y, x) * inv_pi_v<T>)
TREADLE_REAL(R, degrees, (T x), x * static_cast<T>(180 / std::numbers::pi))
TREADLE_REAL(R, radians, (T x), x * static_cast<T>(std::numbers::pi / 180))
TREADLE_REAL(R, maxmag, (T x, T y), math::abs(x) > math::abs(y) ? x : math::abs(y) > math::abs(x) ? y : math::fmax(x, y))
TREADLE_REAL(R, minmag, (T x, T y), math::abs(x) < math::abs(y) ? x : math::abs(y) < math::abs(x) ? y : math::fmin(x, y))
TREADLE_REAL(bool, isequal, (T x, T y), x == y)
TREADLE_REAL(bool, isnotequal, (T x, T y), x != y)
TREADLE_REAL(bool, isless, (T x, T y), x < y)
TREADLE_REAL(bool, islessequal, (T x, T y), x <= y)
TREADLE_REAL(bool, isgreater, (T x, T y), x > y)
TREADLE_REAL(bool, isgreaterequal, (T x, T y), x >= y)
TREADLE_REAL(bool, islessgreater, (T x, T y), x < y || x > y)
TREADLE_REAL(float, nan, (uint32_t), math::nan<float>)

#define TREADLE_NATIVE(name)                                           \
  auto native_##name(auto... x) { return approximate::name(x...); }   \
  auto half_##name(auto... x) { return approximate::name(x...); }
TREADLE_NATIVE(exp) TREADLE_NATIVE(exp2) TREADLE_NATIVE(exp10) TREADLE_NATIVE(log) TREADLE_NATIVE(log2)
TREADLE_NATIVE(log10) TREADLE_NATIVE(sin) TREADLE_NATIVE(cos) TREADLE_NATIVE(tan) TREADLE_NATIVE(sqrt)
TREADLE_NATIVE(rsqrt) TREADLE_NATIVE(powr) TREADLE_NATIVE(divide)
#undef TREADLE_NATIVE
    // clang-format on
    auto native_recip(auto x) {
  return approximate::divide(1.0F, x);
}
auto half_recip(auto x) { return native_recip(x); }
auto fast_length(auto a) { return length(a); }
auto fast_distance(auto a, auto b) { return distance(a, b); }
auto fast_normalize(auto a) { return normalize(a); }

auto frexp(auto x, auto* exponent) { return common::frexp(x, *exponent); }
auto modf(auto x, auto* whole) { return common::modf(x, *whole); }
auto sincos(auto x, auto* cosine) { return common::sincos(x, *cosine); }
auto fract(auto x, auto* whole) { return *whole = floor(x), common::fract(x); }

template <class A>
  requires(sizeof(Element<A>) < 8)
A mad_sat(A a, A b, A c) {
  using T = Element<A>;
  using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
  return each<T>([](Wide x, Wide y, Wide z) { return saturated<T>(x * y + z); }, a, b, c);
}

/// `deliver` cuts the result to twice the arguments' width.
auto upsample(auto high, auto low) {
  return each<uint64_t>([](uint64_t upper, auto lower) { return upper << 8 * sizeof(lower) | lower; }, high, low);
}

/// A number's bits, and whether the first of them is set.
template <class T>
auto encoding(T x) {
  using Small = std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>;
  return std::bit_cast<std::conditional_t<sizeof(T) < 4, Small, math::Bits<Working<T>>>>(x);
}
template <std::integral T>
auto encoding(T x) {
  return bits_of(x);
}
bool top_bit(auto x) { return encoding(x) >> (8 * sizeof(x) - 1); }

template <class A>
bool any(A a) {
  bool found = top_bit(lane(a, 0));
  for (int i = 1; i < lanes<A>; ++i) found |= top_bit(lane(a, i));
  return found;
}
bool all(auto a) { return !any(static_cast<decltype(a)>(~a)); }

template <class A>
A select(A a, A b, auto choice) {
  return each<Element<A>>([](auto x, auto y, auto c) { return (AnyVector<A> ? top_bit(c) : c != 0) ? y : x; }, a, b,
                          choice);
}

template <class A>
A bitselect(A a, A b, A mask) {
  using T = Element<A>;
  const auto merge = [](T x, T y, T m) {
    return std::bit_cast<T>(
        static_cast<decltype(encoding(x))>((encoding(x) & ~encoding(m)) | (encoding(y) & encoding(m))));
  };
  return each<T>(merge, a, b, mask);
}

template <class A>
auto shuffle2(A a, A b, auto sources) {
  return each<Element<A>>([&](uint32_t i) { return (i & lanes<A>) != 0 ? b[i % lanes<A>] : a[i % lanes<A>]; }, sources);
}
auto shuffle(auto a, auto sources) { return shuffle2(a, a, sources); }

/// The suffix of a conversion.
enum class Rounding { none, rte, rtz, rtp, rtn };

template <class T, bool Saturate, Rounding Mode, class From>
T convert_number(From x) {
  using enum Rounding;
  if constexpr (std::is_integral_v<T> && std::is_integral_v<From>) {
    return Saturate ? saturated<T>(x) : static_cast<T>(x);
  } else if constexpr (std::is_integral_v<T>) {
    const Working<From> whole = Mode == rte ? rint(x) : Mode == rtp ? ceil(x) : Mode == rtn ? floor(x) : x;
    return Saturate ? saturated<T>(whole) : static_cast<T>(whole);
  } else if constexpr (Mode == none || Mode == rte) {
    return static_cast<T>(x);
  } else {
    // Start from a neighbour of `x`, and step to the other one if that is on the wrong side.
    const bool outward = Mode == (x < 0 ? rtn : rtp);
    T near;
    int step = 0;
    if constexpr (std::is_integral_v<From>) {
      // On the bits, since some drivers take a conversion to float and back for no change.
      constexpr int digits = sizeof(T) == 2 ? __FLT16_MANT_DIG__ : math::digits<Working<T>>;
      const uint64_t size = bits_of(magnitude(x)), lost = (uint64_t{1} << std::bit_width(size >> digits)) - 1;
      near = static_cast<T>(size & ~lost) * (x < 0 ? -1 : 1);
      step = isinf(near) ? -!outward : outward && (size & lost) != 0;
    } else {
      near = static_cast<T>(x);
      step = outward ? fabs(near) < fabs(x) : -(fabs(near) > fabs(x));
    }
    return std::bit_cast<T>(static_cast<decltype(encoding(near))>(encoding(near) + step));
  }
}

template <class Result, bool Saturate, Rounding Mode>
Result convert(auto a) {
  return each<Element<Result>>([](auto x) { return convert_number<Element<Result>, Saturate, Mode>(x); }, a);
}

}  // namespace treadle::dialects::opencl
