// Metal's functions of numbers.
#pragma once

#include <treadle/dialects/integer.hpp>

namespace treadle::dialects::msl {

using namespace common;

// clang-format off
TREADLE_REAL(R, divide, (T x, T y), x / y)
TREADLE_EACH(min3, (T a, T b, T c), least(least(a, b), c))
TREADLE_EACH(max3, (T a, T b, T c), greatest(greatest(a, b), c))
TREADLE_EACH(median3, (T a, T b, T c), greatest(least(a, b), least(greatest(a, b), c)))
TREADLE_EACH(reverse_bits, (T x), __builtin_bitreverse64(x) >> (64 - 8 * sizeof(T)))
TREADLE_REAL(R, nextafter, (std::same_as<float> auto x, T y), math::nextafter(x, y))
// clang-format on

#define TREADLE_ALIAS(name, other) \
  auto name(Numeric auto... arguments) { return other(arguments...); }
TREADLE_ALIAS(absdiff, abs_diff)
TREADLE_ALIAS(addsat, add_sat)
TREADLE_ALIAS(subsat, sub_sat)
TREADLE_ALIAS(mulhi, mul_hi)
TREADLE_ALIAS(madhi, mad_hi)
TREADLE_ALIAS(fmin3, min3)
TREADLE_ALIAS(fmax3, max3)
TREADLE_ALIAS(fmedian3, median3)
#undef TREADLE_ALIAS

template <Numeric A>
A extract_bits(A a, unsigned offset, unsigned count) {
  using T = Element<A>;
  constexpr unsigned width = 8 * sizeof(T);
  return each<T>([&](T x) { return count == 0 ? 0 : static_cast<T>(x << (width - offset - count)) >> (width - count); },
                 a);
}

template <Numeric A>
A insert_bits(A a, std::type_identity_t<A> part, unsigned offset, unsigned count) {
  using T = Element<A>;
  const T mask = count == 0 ? 0 : bits_of(static_cast<T>(-1)) >> (8 * sizeof(T) - count) << offset;
  return each<T>([&](T x, T y) { return count == 0 ? x : (x & ~mask) | (y << offset & mask); }, a, part);
}

template <Numeric A, Numeric B>
constexpr auto select(A a, B b, Numeric auto choice) {
  using T = Common<A, B>;
  return each<T>([](T x, T y, bool second) { return second ? y : x; }, a, b, choice);
}

template <Numeric A>
constexpr bool any(A a) {
  bool found = lane(a, 0);
  for (int i = 1; i < lanes<A>; ++i) found |= lane(a, i);
  return found;
}
constexpr bool all(Numeric auto a) { return !any(!a); }

auto length_squared(Numeric auto a) { return dot(a, a); }
auto distance_squared(Numeric auto a, Numeric auto b) { return length_squared(a - b); }
auto reflect(Numeric auto ray, Numeric auto normal) { return ray - 2 * dot(normal, ray) * normal; }
auto faceforward(Numeric auto normal, Numeric auto ray, Numeric auto reference) {
  return dot(reference, ray) < 0 ? normal : -normal;
}

template <AnyVector A>
A refract(A ray, A normal, Element<A> ratio) {
  const auto cosine = dot(normal, ray), rest = 1 - ratio * ratio * (1 - cosine * cosine);
  return rest < 0 ? A(0) : A(ratio * ray - (ratio * cosine + sqrt(rest)) * normal);
}

}  // namespace treadle::dialects::msl

namespace metal {

using namespace treadle::dialects::msl;

namespace precise {
using namespace treadle::dialects::msl;
}

namespace fast {
using namespace treadle::dialects::msl;
namespace source = treadle::dialects::approximate;
using source::cos, source::divide, source::exp, source::exp10, source::exp2, source::log, source::log10, source::log2,
    source::powr, source::rsqrt, source::sin, source::sqrt, source::tan;
}  // namespace fast

}  // namespace metal
