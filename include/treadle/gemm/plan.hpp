// What the host tells a GEMM kernel. Fit for both sides.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace treadle::gemm {

/// Each kernel's place in the array that `TREADLE_GEMM` makes.
enum class Slot : uint8_t { portable_small, portable_medium, portable_large, count };

/// The length of that array.
inline constexpr size_t slot_count = static_cast<size_t>(Slot::count);

/// A batch of matrices as they lie in memory, each row contiguous. Strides count elements.
struct Layout {
  uint64_t stride, batch_stride;
  /// No rows means that the matrix is absent.
  uint32_t rows, columns;
  /// The largest power of two, up to 16, that divides every row's address in bytes.
  uint32_t alignment;
  /// For an operand: nonzero if a row runs along K, as in an M x K left operand or an N x K right one.
  uint32_t k_major;
};

/// The description of a matrix that Hopper's copy engine reads.
struct alignas(64) TensorMap {
  std::array<uint64_t, 16> words;
};

/// A checked problem and the way it is cut into tiles.
struct Plan {
  uint32_t m, n, k, batch;
  uint32_t tile_m, tile_n, tiles_m, tiles_n;
  float alpha, beta;
  /// How many steps along K a pipelined kernel keeps in workgroup memory.
  uint32_t stages;
  Layout lhs, rhs, product, bias, residual;
  TensorMap lhs_map, rhs_map, product_map;
};

}  // namespace treadle::gemm
