// What the host tells a GEMM kernel. Fit for both sides.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <treadle/gemm/windows.hpp>

namespace treadle::gemm {

/// Each kernel's place in the array that `TREADLE_GEMM` makes.
enum class Slot : uint8_t {
  wgmma,
  mma_sync_large,
  mma_sync_medium,
  mma_sync_small,
  cooperative_large,
  cooperative_small,
  cooperative_workgroup,
  cpu_tiles,
  portable_large,
  portable_medium,
  portable_small,
  portable_tiny,
  count
};

/// The length of that array.
inline constexpr size_t slot_count = static_cast<size_t>(Slot::count);

/// The rows of tiles that are taken together: near the square root of the 130 to 260 that a large GPU has in flight.
inline constexpr uint32_t band_tiles = 16;

/// The stages of the `mma.sync` kernels: three of a 128 x 128 x 64 tile fit the 99 KB that every such device has.
inline constexpr uint32_t mma_sync_stages = 3;

/// The workgroup memory through which each multiplying warp of the `wgmma` kernel stores: two 16 x 64 blocks.
inline constexpr uint32_t wgmma_staging_bytes = 2 * 16 * 64 * 2;

/// The cooperative matrices along K in a slice. Four of 16 make each of its rows a whole cache line of 128 bytes.
inline constexpr uint32_t cooperative_steps = 4;

/// The workgroup memory of a kernel on cooperative matrices of `side` x `side`: a slice with 16 spare bytes to a row,
/// or else the most that its sums take on their way out.
constexpr uint32_t cooperative_shared_bytes(uint32_t tile_m, uint32_t tile_n, uint32_t side,
                                            uint32_t steps = cooperative_steps) {
  return std::max((tile_m + tile_n) * (steps * side * 2 + 16), 24U * 1024);
}

/// The tallest tile on a CPU. Copying the right operand costs as much as multiplying about ten rows by it: 1% of this.
inline constexpr uint32_t cpu_max_tile_m = 1024;

/// A batch of matrices as they lie in memory, each row contiguous. Strides count elements.
struct Layout {
  uint64_t stride, batch_stride;
  /// No rows means that the matrix is absent.
  uint32_t rows, columns;
  /// The largest power of two, up to 16, that divides every row's address in bytes.
  uint32_t alignment;
  /// For an operand: nonzero if a row runs along K, as in an M x K left operand or an N x K right one.
  uint32_t k_major;
  /// How many elements the first lies past a multiple of 16 bytes.
  uint32_t skew;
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
  Layout lhs, rhs, product, bias, residual;
  /// Nonzero if the residual is added before the activation.
  uint32_t residual_first;
  /// Only a convolution sets these.
  Windows windows;
  /// Nonzero if the order of each sum must not depend on the number of rows.
  uint32_t one_order;

  // For the `wgmma` kernel alone.
  /// How many steps along K are in workgroup memory at once.
  uint32_t stages;
  /// How many rows of the left operand, and columns of the right one, a box of its tensor map holds.
  uint32_t lhs_box, rhs_box;
  /// How many groups share each slice of the right operand: 1, or 2 for tiles one above the other.
  uint32_t sharers;
  /// The tiles after the first `whole_tiles` are each cut into `tail_parts`: 1, 2 of half the height, or 4 quarters.
  uint32_t whole_tiles, tail_parts;
  /// Nonzero if `product_map` is set.
  uint32_t product_mapped;
  TensorMap lhs_map, rhs_map, product_map;
};

/// Calls `visit` with `std::true_type` or `std::false_type` for each operand, as its rows run along K or not.
void with_orientations(const Layout& lhs, const Layout& rhs, auto visit) {
  constexpr std::true_type yes;
  constexpr std::false_type no;
  if (lhs.k_major)
    rhs.k_major ? visit(yes, yes) : visit(yes, no);
  else
    rhs.k_major ? visit(no, yes) : visit(no, no);
}

}  // namespace treadle::gemm
