// Checks a `Window` and works out its sizes.
#pragma once

#include <array>

#include <treadle/window.hpp>

#include "ops/common/call.hpp"

namespace treadle::ops {

/// One spatial axis. Tap `t` of output `o` reads input `o * stride + t * dilation - before`; in a transposed window,
/// that formula takes an input to an output. Every number, and each such position, fits in 31 bits.
struct WindowAxis {
  int64_t input = 1, output = 1, taps = 1, stride = 1, dilation = 1, before = 0, after = 0;

  /// From a window's first tap to its last.
  int64_t reach() const { return (taps - 1) * dilation + 1; }
};

/// How a batch of images is swept. A signal is an image of one row.
struct WindowGeometry {
  int64_t batch = 0, channels = 0;
  WindowAxis y, x;
  /// The number of spatial axes of the caller's tensors, and their layout.
  size_t axes = 2;
  ImageLayout layout = ImageLayout::channels_first;

  /// The shape of the caller's output.
  Dims output_shape(int64_t output_channels) const;
  /// A view of the caller's input or output as [batch, height, width, channels].
  Tensor as_pixels(const Tensor& tensor) const;
};

/// How the number of outputs follows from the number of inputs.
enum class Sweep : uint8_t {
  /// Whole windows only.
  whole,
  /// Also a last one that hangs over the padding, if it starts before the input's end: ONNX's `ceil_mode`.
  overhanging,
  /// That of a transposed convolution. Automatic padding gives `input * stride` outputs, and may be negative.
  transposed,
};

/// Checks the tensor "x" and `window`, whose size along each spatial axis, or all of them, is `taps`.
WindowGeometry sweep_window(const Call& call, const Window& window, const Tensor& x, const Dims& taps,
                            Sweep sweep = Sweep::whole, const Dims& output_padding = {});

}  // namespace treadle::ops
