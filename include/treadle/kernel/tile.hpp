// 16 x 16 matrices that a subgroup holds between its lanes and multiplies, on tensor cores where there are some.
//
//   treadle::SumTile<f16> sum;
//   for (uint32_t k = 0; k < a.extent(1); k += treadle::tile_size) {
//     treadle::LeftTile<f16> left;
//     treadle::RightTile<f16> right;
//     load(left, a, row, k);
//     load(right, b, k, column);
//     mma(sum, left, right);
//   }
//   store(sum, c, row, column);
//
// Every lane of a full subgroup must make each call, with the same arguments.
#pragma once

#include <treadle/kernel/target.hpp>
#include <treadle/kernel/threads.hpp>
#include <treadle/kernel/tile/cooperative.hpp>
#include <treadle/kernel/tile/mma_sync.hpp>
#include <treadle/kernel/tile/plain.hpp>
#include <treadle/mdspan.hpp>

namespace treadle {

/// The left factor of a product: `float`, `f16` or `bf16`.
template <class T>
using LeftTile = Tile<T, TileRole::left>;
/// The right factor.
template <class T>
using RightTile = Tile<T, TileRole::right>;
/// A sum, in f32, of products of such factors.
template <class T>
using SumTile = Tile<T, TileRole::sum>;

namespace detail {

/// Calls `visit` with the form that this target gives tiles of `T`.
template <class T>
void with_tile_form(auto visit) {
  if constexpr (sizeof(T) == 2) {
    if (target::has(Feature::sm_80)) return visit(MmaSyncTiles{});
    // Vulkan allows cooperative matrices only where every subgroup of the group is full.
    const bool full = group_size().x * group_size().y * group_size().z % vulkan::matrix_lanes<tile_size> == 0;
    if (full && vulkan::with_matrix_side<T>([&](auto side) { visit(CooperativeTiles<side>{}); })) return;
  }
  visit(PlainTiles{});
}

}  // namespace detail

/// Fills `tile` from the elements of `matrix` that start at `row` and `column`, with zeros past its edges.
template <class T, TileRole Role, class Element>
void load(Tile<T, Role>& tile, const mdspan<Element, 2>& matrix, size_t row = 0, size_t column = 0) {
  detail::with_tile_form<T>([&](auto form) { form.load(tile, detail::TileWindow<Element>{matrix, row, column}); });
}

/// Adds `left` times `right` to `sum`.
template <class T>
void mma(SumTile<T>& sum, const LeftTile<T>& left, const RightTile<T>& right) {
  detail::with_tile_form<T>([&](auto form) { form.mma(sum, left, right); });
}

/// Writes `sum` to the elements of `matrix` that start at `row` and `column`, as far as its edges.
template <class T, class Element>
void store(const SumTile<T>& sum, const mdspan<Element, 2>& matrix, size_t row = 0, size_t column = 0) {
  detail::with_tile_form<T>([&](auto form) { form.store(sum, detail::TileWindow<Element>{matrix, row, column}); });
}

/// An array, such as one in workgroup memory, as a matrix for `load` and `store`.
template <class T, size_t Rows, size_t Columns>
mdspan<T, 2> as_matrix(T (&array)[Rows][Columns]) {
  return {{&array[0][0], Rows * Columns}, {Rows, Columns}, {Columns, 1}};
}

}  // namespace treadle
