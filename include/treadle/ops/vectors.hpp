// A thread's loads and stores of several elements at once, at any length and alignment. For kernels only.
#pragma once

#include <bit>
#include <type_traits>
#include <utility>

#include <treadle/kernel.hpp>

namespace treadle::ops {

/// How many `T` fill the 16 bytes that a GPU's thread moves at once.
template <class T>
inline constexpr uint32_t vector_size = 16 / sizeof(T);

/// Calls `visit(i)` for each `i` under `N`, unrolled so that arrays stay in registers.
template <size_t N>
void unrolled(auto visit) {
  [&]<uint32_t... I>(std::integer_sequence<uint32_t, I...>) {
    (visit(I), ...);
  }(std::make_integer_sequence<uint32_t, N>{});
}

/// Reads `N` adjacent elements whose address is aligned as `vec<T, N>` is.
template <size_t N, class T>
vec<T, N> load_vector(const T* first) {
  return *reinterpret_cast<const vec<T, N>*>(first);
}

/// Writes them.
template <size_t N, class T>
void store_vector(T* first, const vec<T, N>& values) {
  *reinterpret_cast<vec<T, N>*>(first) = values;
}

/// The `N` elements of a row that one thread holds. Any of them may lie past the row's end.
///
/// On a GPU they are adjacent, and move as vectors. On the CPU, whose threads are the lanes of a vector, they lie a
/// whole team apart, so that neighbouring threads touch neighbouring elements.
template <size_t N>
struct Strip {
  /// The first element's position in the row, the distance to the next, and the row's length.
  uint32_t first, step, length;

  /// What number `thread` of a team of `threads` holds of the `N * threads` elements from `start` on.
  static Strip of(uint32_t start, uint32_t thread, uint32_t threads, uint32_t length) {
    if (target::has(Feature::cpu)) return {start + thread, threads, length};
    return {start + thread * static_cast<uint32_t>(N), 1, length};
  }

  /// The position in the row of element `i`.
  uint32_t position(uint32_t i) const { return first + i * step; }
  bool holds(uint32_t i) const { return position(i) < length; }

  /// Reads the elements as `To`, with `fill` past the end. `aligned` says that `row + start` is aligned as
  /// `vec<T, N>` is; the host knows that from `AnyBuffer::alignment` and the strides.
  template <class To = float, class T>
  vec<To, N> load(const T* row, bool aligned, std::type_identity_t<To> fill = {}) const {
    if (is_vector(aligned)) return vec_cast<To>(load_vector<N>(row + first));
    return make_vec<To, N>(
        [&](uint32_t i) { return holds(i) ? static_cast<To>(row[first + size_t{i} * step]) : fill; });
  }

  /// Converts and writes those that lie inside the row.
  template <class T, class From>
  void store(T* row, bool aligned, const vec<From, N>& values) const {
    if (is_vector(aligned)) return store_vector(row + first, vec_cast<T>(values));
    unrolled<N>([&](uint32_t i) {
      if (holds(i)) row[first + size_t{i} * step] = static_cast<T>(values[i]);
    });
  }

 private:
  bool is_vector(bool aligned) const { return !target::has(Feature::cpu) && (aligned & holds(N - 1)); }
};

}  // namespace treadle::ops
