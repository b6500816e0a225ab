// What the host tells the kernels of convolutions. Fit for both sides.
#pragma once

#include <treadle/activation.hpp>
#include <treadle/gemm/windows.hpp>

namespace treadle::conv {

/// Each kernel's place in a table of those that multiply windows by weights.
enum class Slot : uint8_t {
  portable_small,
  portable_large,
  mma_sync_small,
  mma_sync_narrow,
  mma_sync_large,
  cooperative_small,
  cooperative_narrow,
  cooperative_large,
  count
};

/// The ways in which a thread sums its own outputs.
enum class Stencil : uint8_t {
  /// Any convolution.
  any,
  /// Any transposed one, or the sums of each tap's products.
  transposed,
  /// Depthwise with adjacent taps and windows along a row.
  sliding,
  /// Depthwise 3 x 3, with a stride of 1 or 2.
  square,
  strided_square,
  count
};

/// The outputs of one channel that a thread sums.
struct Footprint {
  uint32_t rows, columns;
};

/// The inputs of each take at most 50 registers for four channels of 16 bits, so all their loads can be in flight.
constexpr Footprint footprint(Stencil stencil) {
  constexpr Footprint footprints[] = {{1, 4}, {1, 1}, {1, 8}, {2, 4}, {2, 2}};
  return footprints[static_cast<int>(stencil)];
}

/// The channels that a GPU's thread takes where they are adjacent, and that a CPU's neighbouring threads share out.
inline constexpr uint32_t channel_vector = 4, channel_team = 16;

/// The elements from one image, row, pixel and channel to the next.
struct Strides {
  uint32_t image, y, x, channel;
};

/// A convolution whose weights are [taps down, taps across, inputs of a group, outputs].
struct StencilPlan {
  gemm::WindowAxis y, x;
  /// The residual lies as the output does.
  Strides input, output;
  /// How many threads or teams cover the channels, a row and a column, and how many there are in all.
  ops::Divider channel_parts, x_parts, y_parts;
  uint32_t parts;
  /// Nonzero if neighbouring threads take neighbouring pixels, and not neighbouring channels.
  uint32_t planar;
  uint32_t channels, group_inputs;
  ops::Divider group_outputs, y_stride, x_stride;
  Activation activation;
  uint32_t residual_first;
};

}  // namespace treadle::conv
