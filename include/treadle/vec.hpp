// Short vectors, the same on the host and in kernels.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace treadle {
namespace detail {
/// The largest power of two that divides the size, up to the 16 bytes that a GPU thread loads at once.
template <class T, size_t N>
inline constexpr size_t vec_alignment = sizeof(T) * N % 16 == 0 ? 16 : (sizeof(T) * N) & -(sizeof(T) * N);
}  // namespace detail

/// `N` numbers with no padding, aligned so that a device loads them together. Operators act on each element.
template <class T, size_t N>
struct alignas(detail::vec_alignment<T, N>) vec {
  T elements[N];
  constexpr T& operator[](size_t i) { return elements[i]; }
  constexpr const T& operator[](size_t i) const { return elements[i]; }
};

/// Vectors of two to four also name their elements.
template <class T>
struct alignas(detail::vec_alignment<T, 2>) vec<T, 2> {
  T x, y;
  constexpr T& operator[](size_t i) { return i == 0 ? x : y; }
  constexpr const T& operator[](size_t i) const { return i == 0 ? x : y; }
};
template <class T>
struct alignas(detail::vec_alignment<T, 3>) vec<T, 3> {
  T x, y, z;
  constexpr T& operator[](size_t i) { return i == 0 ? x : i == 1 ? y : z; }
  constexpr const T& operator[](size_t i) const { return i == 0 ? x : i == 1 ? y : z; }
};
template <class T>
struct alignas(detail::vec_alignment<T, 4>) vec<T, 4> {
  T x, y, z, w;
  constexpr T& operator[](size_t i) { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
  constexpr const T& operator[](size_t i) const { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
};

/// The vector whose element `i` is `element(i)`.
template <class T, size_t N>
constexpr vec<T, N> make_vec(auto element) {
  return [&]<size_t... I>(std::index_sequence<I...>) {
    return vec<T, N>{static_cast<T>(element(I))...};
  }(std::make_index_sequence<N>{});
}

/// `N` copies of `value`.
template <size_t N, class T>
constexpr vec<T, N> splat(T value) {
  return make_vec<T, N>([&](size_t) { return value; });
}

/// Each element converted to `To`.
template <class To, class T, size_t N>
constexpr vec<To, N> vec_cast(const vec<T, N>& a) {
  return make_vec<To, N>([&](size_t i) { return a[i]; });
}

#define TREADLE_OPERATOR(op)                                                       \
  template <class T, size_t N>                                                     \
  constexpr vec<T, N> operator op(const vec<T, N>& a, const vec<T, N>& b) {        \
    return make_vec<T, N>([&](size_t i) { return a[i] op b[i]; });                 \
  }                                                                                \
  template <class T, size_t N>                                                     \
  constexpr vec<T, N> operator op(const vec<T, N>& a, std::type_identity_t<T> b) { \
    return a op splat<N>(b);                                                       \
  }                                                                                \
  template <class T, size_t N>                                                     \
  constexpr vec<T, N> operator op(std::type_identity_t<T> a, const vec<T, N>& b) { \
    return splat<N>(a) op b;                                                       \
  }                                                                                \
  template <class T, size_t N>                                                     \
  constexpr vec<T, N>& operator op## = (vec<T, N> & a, const auto& b) {            \
    return a = a op b;                                                             \
  }
TREADLE_OPERATOR(+)
TREADLE_OPERATOR(-)
TREADLE_OPERATOR(*)
TREADLE_OPERATOR(/)
TREADLE_OPERATOR(%)
TREADLE_OPERATOR(&)
TREADLE_OPERATOR(|)
TREADLE_OPERATOR(^)
TREADLE_OPERATOR(<<)
TREADLE_OPERATOR(>>)
#undef TREADLE_OPERATOR

template <class T, size_t N>
constexpr vec<T, N> operator-(const vec<T, N>& a) {
  return make_vec<T, N>([&](size_t i) { return -a[i]; });
}

/// Whether all elements are equal.
template <class T, size_t N>
constexpr bool operator==(const vec<T, N>& a, const vec<T, N>& b) {
  bool equal = true;
  for (size_t i = 0; i < N; ++i) equal &= a[i] == b[i];
  return equal;
}

/// The sum of the elements' products, accumulated in the type that C++ promotes `T` to: float for `f16` and `bf16`.
template <class T, size_t N>
constexpr auto dot(const vec<T, N>& a, const vec<T, N>& b) {
  using Sum = decltype(a[0] * 1);
  Sum sum = static_cast<Sum>(a[0]) * static_cast<Sum>(b[0]);
  for (size_t i = 1; i < N; ++i) sum += static_cast<Sum>(a[i]) * static_cast<Sum>(b[i]);
  return sum;
}

/// The cross product.
template <class T>
constexpr vec<T, 3> cross(const vec<T, 3>& a, const vec<T, 3>& b) {
  return vec<T, 3>{a.y, a.z, a.x} * vec<T, 3>{b.z, b.x, b.y} - vec<T, 3>{a.z, a.x, a.y} * vec<T, 3>{b.y, b.z, b.x};
}

}  // namespace treadle
