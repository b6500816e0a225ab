// What the host tells the kernels that only the library has. Fit for both sides.
#pragma once

#include <treadle/activation.hpp>
#include <treadle/gemm/plan.hpp>

namespace treadle::gemm {

/// How sums become results.
struct Results {
  Layout product, bias, residual;
  float alpha, beta;
  Activation activation;
  /// Nonzero if the three matrices hold f32, whatever the operands do.
  uint32_t wide;
  /// Nonzero if the residual is added before the activation, which then has no gate.
  uint32_t residual_first;
};

/// The weights along K that share a scale.
inline constexpr uint32_t block_weights = 32;

/// Packed weights lie in panels of this many columns of the product: a GPU thread's 16 bytes of words, or the four
/// widest vectors of a CPU. Within a panel K is the outer axis. A word holds one column's successive codes, lowest
/// first and biased to be unsigned.
inline constexpr uint32_t gpu_panel = 4, cpu_panel = 64;

/// The size of a thin kernel's workgroup, and the piece of K that a thread reads at once: 16 bytes of 16-bit elements.
inline constexpr uint32_t thin_threads = 256, thin_piece = 8;

/// How many pieces a thin kernel's thread has in flight, for weights of `bits`: up to 128 bytes, which at 1024 threads
/// to a multiprocessor is several times what hides memory's latency. More rows leave fewer registers for it.
constexpr uint32_t thin_unroll(uint32_t bits, uint32_t rows) { return bits == 32 ? 1 : bits == 16 || rows > 1 ? 2 : 4; }

/// A product with few rows.
struct ThinPlan {
  Layout lhs, rhs;
  Results results;
  uint32_t m, n, k;
  /// How many pieces of K are read as vectors. The rest is read an element at a time.
  uint32_t pieces;
  /// The logarithm of the number of threads that share each sum.
  uint32_t along_bits;
  uint32_t row_blocks;
  /// Nonzero if the operands have changed places, so that the kernel's rows are the product's columns.
  uint32_t swapped;
  /// How many groups may start before the kernel before has ended.
  uint32_t early_groups;
  /// Nonzero if that kernel does not write the right operand.
  uint32_t settled;
};

/// A flat tile on cooperative matrices, whose subgroups each sum one. Its slices are so many matrices deep that a group
/// has 16 KB of weights on their way.
inline constexpr uint32_t flat_tile_m = 16, flat_tile_n = 64, flat_steps = 8;

/// The sums that a CPU keeps in registers are six rows of four vectors, or of two.
inline constexpr uint32_t panel_block_rows = 6;

/// A product of f32 rows and weights in a CPU's panels.
struct PanelPlan {
  Results results;
  uint64_t lhs_stride, lhs_batch_stride;
  uint32_t k;
  Windows windows;
  /// Nonzero if the order of each sum must not depend on the number of rows.
  uint32_t one_order;
};

/// A small product on Hopper has a warpgroup that multiplies, and two more that share the epilogue with it.
inline constexpr uint32_t small_threads = 384, small_tile_m = 64, small_max_tile_n = 64;

/// Eight spare floats shift each row of a tile's sums by eight banks.
constexpr uint32_t small_sums_stride(uint32_t tile_n) { return tile_n + 8; }

/// A product of so few tiles that all run at once.
struct SmallPlan {
  TensorMap lhs_map, rhs_map;
  Results results;
  uint32_t k, tile_n, tiles_m, stages;
  /// The rows in a tile and in a box of `lhs_map`, and the stretch of K that each group of a cluster takes.
  uint32_t lhs_box, depth;
  /// How many slices of the right operand a group brings to the cache while the kernel before still runs.
  uint32_t early_slices;
  /// Nonzero if that kernel does not write them, so that the first go straight to their stages.
  uint32_t settled;
  /// Nonzero if the right operand's rows run along K, as they must unless the tile is 32 or 64 wide.
  uint32_t rhs_k_major;
  /// Nonzero where the operand differs between the products of a batch.
  uint32_t lhs_batched, rhs_batched;
  /// If there are windows, `lhs_batched` counts the channels from one product's to the next.
  Windows windows;
};

}  // namespace treadle::gemm
