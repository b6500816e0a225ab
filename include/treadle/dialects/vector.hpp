// The vectors of OpenCL C and MSL, and the way to apply a function of numbers to each of their lanes.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include <treadle/dialects/swizzles.hpp>
#include <treadle/float16.hpp>

namespace treadle::dialects {

template <class T, int N, bool Packed = false>
struct Vector;

template <class T>
struct Shape {
  using Element = T;
  static constexpr int lanes = 0;
};
template <class T, int N, bool Packed>
struct Shape<Vector<T, N, Packed>> {
  using Element = T;
  static constexpr int lanes = N;
};

template <class T>
using Element = typename Shape<T>::Element;
/// The lanes of the vectors among `A`, or 0 if there is none.
template <class... A>
inline constexpr int lanes = std::max({Shape<A>::lanes...});

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, _Float16> || std::is_same_v<T, bf16>;
template <class T>
concept AnyVector = lanes<T> > 0;
template <class T>
concept Numeric = Scalar<T> || AnyVector<T>;

/// The type of number in which `A` meet: that of the first vector, if there is one.
template <class First, class... Rest>
constexpr auto common_element() {
  if constexpr (lanes<First, Rest...> == 0)
    return std::common_type_t<First, Rest...>{};
  else if constexpr (AnyVector<First>)
    return Element<First>{};
  else
    return common_element<Rest...>();
}
template <class... A>
using Common = decltype(common_element<A...>());

/// Lane `i` of a vector. A scalar is the same in every lane.
template <class T>
constexpr Element<T> lane(const T& value, int i) {
  if constexpr (AnyVector<T>)
    return value[i];
  else
    return value;
}

/// The vector whose lane `i` is `element(i)`, or a scalar if `N` is 0.
template <class T, int N>
constexpr auto generate(auto element) {
  if constexpr (N == 0)
    return static_cast<T>(element(0));
  else
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return Vector<T, N>(element(I)...);
    }(std::make_integer_sequence<int, N>{});
}

/// `function` of each lane of the arguments, as a `Result`.
template <class Result, class... A>
constexpr auto each(auto function, const A&... arguments) {
  static_assert(((lanes<A> == 0 || lanes<A> == lanes<A...>) && ...), "these vectors differ in length");
  return generate<Result, lanes<A...>>([&](int i) { return function(lane(arguments, i)...); });
}

/// `N` numbers. Unless it is `Packed`, a vector is aligned to its size, and one of three takes the room of four.
template <class T, int N, bool Packed>
struct alignas(Packed ? sizeof(T) : sizeof(T) * (N == 3 ? 4 : N)) Vector : Swizzles {
  T elements[N];

  Vector() = default;
  template <Scalar S>
  constexpr Vector(S value) : Vector(generate<T, N>([&](int) { return value; })) {}
  template <class U, bool OtherPacked>
  constexpr explicit(!std::is_same_v<T, U>) Vector(const Vector<U, N, OtherPacked>& other)
      : Vector(other, std::make_integer_sequence<int, N>{}) {}
  template <Scalar... S>
    requires(sizeof...(S) == N)
  constexpr Vector(S... values) : elements{static_cast<T>(values)...} {}
  /// From shorter vectors and numbers, end to end.
  template <Numeric... Part>
    requires(sizeof...(Part) > 1 && sizeof...(Part) < N && (std::max(lanes<Part>, 1) + ...) == N)
  constexpr Vector(Part... parts) : Vector(generate<T, N>([&](int i) { return joined(i, parts...); })) {}

  constexpr T& operator[](int i) { return elements[i]; }
  constexpr const T& operator[](int i) const { return elements[i]; }

  /// The lanes `I`. The result is const, so that writing to a part of it is an error and not lost.
  template <int... I>
    requires((I < N) && ...)
  constexpr const Vector<T, sizeof...(I)> pick() const {
    return {elements[I]...};
  }
  template <int... I>
    requires((I < N) && ...)
  constexpr Vector<T, sizeof...(I)> place(Vector<T, sizeof...(I)> values) {
    int next = 0;
    ((elements[I] = values[next++]), ...);
    return values;
  }

 private:
  template <int... I>
  constexpr Vector(const auto& other, std::integer_sequence<int, I...>) : elements{static_cast<T>(other[I])...} {}

  template <class First, class... Rest>
  static constexpr T joined(int i, First first, Rest... rest) {
    constexpr int count = std::max(lanes<First>, 1);
    if constexpr (sizeof...(Rest) > 0)
      if (i >= count) return joined(i - count, rest...);
    return static_cast<T>(lane(first, i));
  }
};

#define TREADLE_BINARY(op, Result)                              \
  template <Numeric A, Numeric B>                               \
    requires(lanes<A, B> > 0)                                   \
  constexpr auto operator op(A a, B b) {                        \
    using T = Common<A, B>;                                     \
    return each<Result>([](T x, T y) { return x op y; }, a, b); \
  }
#define TREADLE_ARITHMETIC(op)                \
  TREADLE_BINARY(op, T)                       \
  template <AnyVector A, class B>             \
  constexpr A& operator op## = (A & a, B b) { \
    return a = A(a op b);                     \
  }
#define TREADLE_UNARY(op, Result)                        \
  template <AnyVector A>                                 \
  constexpr auto operator op(A a) {                      \
    return each<Result>([](auto x) { return op x; }, a); \
  }
// clang-format off
TREADLE_ARITHMETIC(+) TREADLE_ARITHMETIC(-) TREADLE_ARITHMETIC(*) TREADLE_ARITHMETIC(/) TREADLE_ARITHMETIC(%)
TREADLE_ARITHMETIC(&) TREADLE_ARITHMETIC(|) TREADLE_ARITHMETIC(^) TREADLE_ARITHMETIC(<<) TREADLE_ARITHMETIC(>>)
TREADLE_BINARY(==, bool) TREADLE_BINARY(!=, bool) TREADLE_BINARY(<, bool) TREADLE_BINARY(<=, bool)
TREADLE_BINARY(>, bool) TREADLE_BINARY(>=, bool) TREADLE_BINARY(&&, bool) TREADLE_BINARY(||, bool)
TREADLE_UNARY(+, Element<A>) TREADLE_UNARY(-, Element<A>) TREADLE_UNARY(~, Element<A>) TREADLE_UNARY(!, bool)
// clang-format on
#undef TREADLE_UNARY
#undef TREADLE_ARITHMETIC
#undef TREADLE_BINARY

}  // namespace treadle::dialects
