// Reading and writing a thread's part of a matrix in memory, at any size and alignment.
#pragma once

#include <array>
#include <utility>

#include <treadle/gemm/plan.hpp>
#include <treadle/kernel.hpp>

namespace treadle::gemm {

/// One element of a batch of matrices.
struct Position {
  uint32_t batch, row, column;
};

/// Evenly spaced elements of one matrix. Any of them may lie past its edges.
struct Lattice {
  Position first;
  uint32_t row_step = 1, column_step = 1;

  Position at(uint32_t i, uint32_t j) const {
    return {first.batch, first.row + i * row_step, first.column + j * column_step};
  }
};

/// The values that one thread holds for a `Lattice`.
template <class T, size_t Rows, size_t Columns>
using Patch = std::array<vec<T, Columns>, Rows>;

/// Calls `visit(i, j)` for each element of a patch, unrolled so that the patch stays in registers.
template <size_t Rows, size_t Columns>
void for_each_element(auto visit) {
  [&]<uint32_t... Index>(std::integer_sequence<uint32_t, Index...>) {
    (visit(Index / Columns, Index % Columns), ...);
  }(std::make_integer_sequence<uint32_t, Rows * Columns>{});
}

/// A batch of matrices in device memory. It reads as zero past its edges, and drops writes there.
template <class T>
struct Matrix {
  using Element = std::remove_const_t<T>;
  T* data;
  Layout layout;

  /// Whether the matrix was given at all.
  bool present() const { return layout.rows != 0; }
  bool contains(Position at) const { return (at.row < layout.rows) & (at.column < layout.columns); }
  T* address(Position at) const { return data + at.batch * layout.batch_stride + at.row * layout.stride + at.column; }

  /// Whether each row of the patch is one aligned vector inside the matrix. Adjacent columns must start at a multiple
  /// of `Columns`.
  template <size_t Rows, size_t Columns>
  bool holds_vectors(Lattice where) const {
    return (layout.alignment >= alignof(vec<Element, Columns>)) & (Columns == 1 || where.column_step == 1) &
           contains(where.at(Rows - 1, Columns - 1));
  }

  /// Reads a patch for which `holds_vectors` is true, from its first element and the distance between its rows.
  template <size_t Rows, size_t Columns>
  static Patch<Element, Rows, Columns> load_vectors(const Element* first, size_t row_distance) {
    Patch<Element, Rows, Columns> patch;
    for_each_element<Rows, 1>([&](uint32_t i, uint32_t) {
      patch[i] = *reinterpret_cast<const vec<Element, Columns>*>(first + i * row_distance);
    });
    return patch;
  }

  /// Reads any patch, an element at a time.
  template <size_t Rows, size_t Columns>
  Patch<Element, Rows, Columns> load_elements(Lattice where) const {
    Patch<Element, Rows, Columns> patch{};
    for_each_inside<Rows, Columns>(where, [&](uint32_t i, uint32_t j, T& element) { patch[i][j] = element; });
    return patch;
  }

  /// Reads any patch.
  template <size_t Rows, size_t Columns>
  Patch<Element, Rows, Columns> load(Lattice where) const {
    if (!holds_vectors<Rows, Columns>(where)) return load_elements<Rows, Columns>(where);
    return load_vectors<Rows, Columns>(address(where.first), where.row_step * layout.stride);
  }

  /// Writes any patch.
  template <size_t Rows, size_t Columns>
  void store(Lattice where, const Patch<Element, Rows, Columns>& patch) const {
    if (holds_vectors<Rows, Columns>(where)) {
      T* first = address(where.first);
#pragma unroll
      for (uint32_t i = 0; i < Rows; ++i)
        *reinterpret_cast<vec<T, Columns>*>(first + i * (where.row_step * layout.stride)) = patch[i];
    } else {
      for_each_inside<Rows, Columns>(where, [&](uint32_t i, uint32_t j, T& element) { element = patch[i][j]; });
    }
  }

 private:
  template <size_t Rows, size_t Columns>
  void for_each_inside(Lattice where, auto visit) const {
    T* first = address(where.first);
    for_each_element<Rows, Columns>([&](uint32_t i, uint32_t j) {
      if (contains(where.at(i, j))) visit(i, j, first[i * (where.row_step * layout.stride) + j * where.column_step]);
    });
  }
};

/// The corner of tile number `index` of one product. Tiles go down bands of rows, column by column, so that those in
/// flight together cover a squarish area and share their operands in the cache.
inline Position tile_corner(const Plan& plan, uint32_t batch, uint32_t index) {
  const uint32_t first_row = index / plan.tiles_n / band_tiles * band_tiles;
  const uint32_t within = index - first_row * plan.tiles_n;
  const uint32_t height = plan.tiles_m - first_row < band_tiles ? plan.tiles_m - first_row : band_tiles;
  return {batch, (first_row + within % height) * plan.tile_m, within / height * plan.tile_n};
}

/// The corner of this workgroup's tile, in a launch of one group for each tile (x) of each product (y).
inline Position own_tile_corner(const Plan& plan) { return tile_corner(plan, group_id().y, group_id().x); }

}  // namespace treadle::gemm
