// A left operand whose rows are the windows of a batch of images, so that a product is a convolution. Fit for both
// sides.
#pragma once

#include <cstdint>

#include <treadle/ops/divider.hpp>

namespace treadle::gemm {

/// Tap `t` of output `o` reads input `o * stride + t * dilation - before`, or zero if there is none.
struct WindowAxis {
  ops::Divider outputs;
  uint32_t inputs, taps, stride, dilation, before;
};

/// The place of a window's first tap. Positions in the padding wrap around.
struct WindowCorner {
  uint32_t image, y, x;
};

/// What one step along K reads: a channel of the pixel this far from a window's corner.
struct WindowTap {
  uint32_t y, x, channel;
};

/// The operand's `Layout` has a row for each pixel and a column for each channel. The product has a row for each
/// window, and K runs over a window's rows, then its columns, then `depth` channels, which are zero past the last.
struct Windows {
  /// No taps mean that the operand is a plain matrix.
  WindowAxis y, x;
  ops::Divider depth, row_depth;
  /// Where K starts, and how much later it does in each product of the batch.
  uint32_t first_k, batch_k;

  bool present() const { return x.taps != 0; }

  WindowCorner corner(uint32_t row) const {
    const auto [line, across] = x.outputs.divide(row);
    const auto [image, down] = y.outputs.divide(line);
    return {image, down * y.stride - y.before, across * x.stride - x.before};
  }

  WindowTap tap(uint32_t batch, uint32_t k) const {
    k += first_k + batch * batch_k;
    const uint32_t index = depth.quotient(k), down = row_depth.quotient(k);
    return {down * y.dilation, (index - down * x.taps) * x.dilation, k - index * depth.divisor};
  }

  bool inside(uint32_t down, uint32_t across) const { return (down < y.inputs) & (across < x.inputs); }
  uint32_t pixel(WindowCorner at) const { return (at.image * y.inputs + at.y) * x.inputs + at.x; }
};

}  // namespace treadle::gemm
