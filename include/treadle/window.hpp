// How a window slides over a signal or an image: what convolutions and pooling share.
#pragma once

#include <cstdint>

#include <treadle/tensor.hpp>

namespace treadle {

/// The order of a batch's axes. Signals have one spatial axis, and images two.
enum class ImageLayout : uint8_t {
  /// [batch, channels, height, width], also called NCHW.
  channels_first,
  /// [batch, height, width, channels], also called NHWC.
  channels_last,
};

/// Where the padding comes from.
enum class Padding : uint8_t {
  /// From `Window::pads`.
  given,
  /// Just enough for `ceil(input / stride)` outputs, in two halves. An odd one goes after the input, or before it.
  same_upper,
  same_lower,
};

/// The steps of a window. A list has a number for each spatial axis, or one for all of them, or is left out.
struct Window {
  /// From one window to the next. By default 1.
  Dims strides{};
  /// From one of a window's taps to the next. By default 1.
  Dims dilations{};
  /// The padding on both sides. With twice as many numbers, that before each axis and then that after each.
  Dims pads{};
  Padding padding = Padding::given;
  /// Of the input and the output.
  ImageLayout layout = ImageLayout::channels_first;
};

}  // namespace treadle
