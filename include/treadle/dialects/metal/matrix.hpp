// Metal's matrices, which are arrays of columns.
#pragma once

#include <treadle/dialects/metal/types.hpp>
#include <treadle/dialects/real.hpp>

namespace metal {

template <class T, int Columns, int Rows = Columns>
struct matrix {
  using Column = vec<T, Rows>;
  using Row = vec<T, Columns>;
  Column columns[Columns];

  matrix() = default;
  /// `value` along the diagonal.
  constexpr explicit matrix(T value) : matrix(from([&](int c, int r) { return c == r ? value : T{}; })) {}
  template <class U>
  constexpr explicit matrix(const matrix<U, Columns, Rows>& other)
      : matrix(from([&](int c, int r) { return other[c][r]; })) {}
  template <treadle::dialects::AnyVector... V>
    requires(sizeof...(V) == Columns)
  constexpr matrix(V... values) : columns{Column(values)...} {}
  template <treadle::dialects::Scalar... S>
    requires(sizeof...(S) == Columns * Rows)
  constexpr matrix(S... values)
      : matrix(from([all = array{static_cast<T>(values)...}](int c, int r) { return all[c * Rows + r]; })) {}

  /// The matrix that has `element(column, row)` in each place.
  static constexpr matrix from(auto element) {
    return [&]<int... C>(std::integer_sequence<int, C...>) {
      return matrix(treadle::dialects::generate<T, Rows>([&](int r) { return element(C, r); })...);
    }(std::make_integer_sequence<int, Columns>{});
  }

  constexpr Column& operator[](int c) { return columns[c]; }
  constexpr const Column& operator[](int c) const { return columns[c]; }

  friend matrix operator+(matrix a, matrix b) {
    return from([&](int c, int r) { return a[c][r] + b[c][r]; });
  }
  friend matrix operator-(matrix a, matrix b) {
    return from([&](int c, int r) { return a[c][r] - b[c][r]; });
  }
  friend matrix operator*(matrix a, T factor) {
    return from([&](int c, int r) { return a[c][r] * factor; });
  }
  friend matrix operator*(T factor, matrix a) { return a * factor; }
  friend Row operator*(Column v, matrix a) {
    return treadle::dialects::generate<T, Columns>([&](int c) { return treadle::dialects::common::dot(v, a[c]); });
  }
  friend Column operator*(matrix a, Row v) { return v * transpose(a); }
  template <int Others>
  friend matrix<T, Others, Rows> operator*(matrix a, matrix<T, Others, Columns> b) {
    return matrix<T, Others, Rows>::from([&](int c, int r) { return (a * b[c])[r]; });
  }
  matrix& operator+=(matrix other) { return *this = *this + other; }
  matrix& operator-=(matrix other) { return *this = *this - other; }
  matrix& operator*=(auto other) { return *this = *this * other; }
};

template <class T, int Columns, int Rows>
matrix<T, Rows, Columns> transpose(matrix<T, Columns, Rows> a) {
  return matrix<T, Rows, Columns>::from([&](int c, int r) { return a[r][c]; });
}

/// By expansion along the first row.
template <class T, int N>
T determinant(matrix<T, N, N> a) {
  if constexpr (N == 2) {
    return a[0][0] * a[1][1] - a[1][0] * a[0][1];
  } else {
    T sum = 0;
    for (int left_out = 0; left_out < N; ++left_out)
      sum += (left_out % 2 == 0 ? 1 : -1) * a[left_out][0] *
             determinant(matrix<T, N - 1>::from([&](int c, int r) { return a[c + (c >= left_out)][r + 1]; }));
    return sum;
  }
}

#define TREADLE_MATRICES(T, C)      \
  using T##C##x2 = matrix<T, C, 2>; \
  using T##C##x3 = matrix<T, C, 3>; \
  using T##C##x4 = matrix<T, C, 4>;
// clang-format off
TREADLE_MATRICES(float, 2) TREADLE_MATRICES(float, 3) TREADLE_MATRICES(float, 4)
TREADLE_MATRICES(half, 2) TREADLE_MATRICES(half, 3) TREADLE_MATRICES(half, 4)
// clang-format on
#undef TREADLE_MATRICES

}  // namespace metal
