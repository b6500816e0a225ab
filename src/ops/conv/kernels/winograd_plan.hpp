// What the host tells the kernel of Winograd's method. Fit for both sides.
#pragma once

#include "ops/gemm/kernels/plans.hpp"

namespace treadle::conv {

/// The outputs along each side of a tile.
inline constexpr uint32_t winograd_side = 4;

/// The most tiles in a task. Their sums for a panel's columns take 280 KB, and 32 of their channels 140 KB, so that
/// both stay in a second-level cache of 512 KB.
inline constexpr uint32_t winograd_tiles = 30;

/// A task's tiles, filled up to blocks of six and four.
constexpr uint32_t winograd_rows(uint32_t tiles) { return std::max((tiles + 1) / 2 * 2, 4U); }

/// A convolution of 3 x 3 adjacent taps with a stride of one, cut into tasks.
struct WinogradPlan {
  gemm::PanelPlan product;
  /// The tiles of an image along each axis, and those of the whole batch.
  uint32_t tiles_down, tiles_across, tiles;
  /// Into how many equal runs the tiles are cut.
  uint32_t runs;
  /// The output channels of a task: a panel or half of one.
  uint32_t width;
};

}  // namespace treadle::conv
