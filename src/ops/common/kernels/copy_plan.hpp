// What the host tells the kernels that copy.
#pragma once

#include <treadle/ops/deal.hpp>

namespace treadle::ops {

/// The words that a GPU's thread moves. Even when they are halves, a multiprocessor then has the 16 KB in flight that
/// its share of the memory's bandwidth takes.
inline constexpr uint32_t copy_slots = 4;

/// A transposition by blocks has this many of them along each side of a workgroup.
inline constexpr uint32_t blocks_across = 16;

/// The side of such a block, in words of `bytes`: a vector of 16 bytes, but no more than 64 words in all.
constexpr uint32_t block_side(size_t bytes) { return bytes == 1 ? 8 : 16 / bytes; }

/// A transposition by tiles reads this many words of a row, and writes `tile_height` of a column.
inline constexpr uint32_t tile_width = 32;

/// As many as keep a tile within WebGPU's 16 KB.
constexpr uint32_t tile_height(size_t bytes) { return bytes == 8 ? 32 : 64; }

/// Matrices whose rows are contiguous in the source, and whose columns are in the destination.
struct Transposition {
  /// Gives each workgroup its corner: the offsets in the destination and the source, then its row and its column.
  Walk<4> corners;
  uint32_t rows = 0, columns = 0;
  /// The source's stride between rows, and the destination's between columns.
  int64_t row_stride = 0, column_stride = 0;
};

}  // namespace treadle::ops
