// Matrix products written with the public tiles.
#include <treadle/kernel.hpp>

using treadle::mdspan, treadle::tile_size;

/// Adds `a` times `b` to `c`. One workgroup, whose subgroups take the tiles in turn.
template <class T>
TREADLE_KERNEL TREADLE_GROUP(64) void add_product(mdspan<const T, 2> a, mdspan<const T, 2> b, mdspan<float, 2> c) {
  const uint32_t down = (c.extent(0) + tile_size - 1) / tile_size, across = (c.extent(1) + tile_size - 1) / tile_size;
  for (uint32_t i = treadle::subgroup::id(); i < down * across; i += 64 / treadle::subgroup::size()) {
    const uint32_t row = i / across * tile_size, column = i % across * tile_size;
    treadle::SumTile<T> sum;
    load(sum, c, row, column);
    for (uint32_t k = 0; k < a.extent(1); k += tile_size) {
      treadle::LeftTile<T> left;
      treadle::RightTile<T> right;
      load(left, a, row, k);
      load(right, b, k, column);
      mma(sum, left, right);
    }
    store(sum, c, row, column);
  }
}
TREADLE_INSTANTIATE(add_product_f32, add_product<float>);
TREADLE_INSTANTIATE(add_product_f16, add_product<treadle::f16>);
TREADLE_INSTANTIATE(add_product_bf16, add_product<treadle::bf16>);

/// The cube of a 16 x 16 matrix, by way of its square in workgroup memory.
TREADLE_KERNEL TREADLE_GROUP(64) void cube(mdspan<const treadle::f16, 2> a, mdspan<float, 2> c) {
  TREADLE_SHARED treadle::f16 square[tile_size][tile_size];
  treadle::LeftTile<treadle::f16> left;
  treadle::RightTile<treadle::f16> right;
  load(left, a);
  if (treadle::subgroup::id() == 0) {
    treadle::SumTile<treadle::f16> sum;
    load(right, a);
    mma(sum, left, right);
    store(sum, treadle::as_matrix(square));
  }
  treadle::barrier();
  if (treadle::subgroup::id() == 63 / treadle::subgroup::size()) {
    treadle::SumTile<treadle::f16> sum;
    load(right, treadle::as_matrix(square));
    mma(sum, left, right);
    store(sum, c);
  }
}
