#include "ops/common/window.hpp"

#include <algorithm>

#include "ops/common/enums.hpp"

namespace treadle::ops {
namespace {

/// Leaves room for a kernel to add a tile's size to any position in an `int32_t`.
constexpr int64_t longest_axis = (int64_t{1} << 31) - (1 << 16);

/// The number for `axis` of `axes` in a list that may be left out, or have one number for all.
int64_t listed(const Call& call, const char* argument, const Dims& list, size_t axis, size_t axes, int64_t least) {
  call.require(list.size() <= 1 || list.size() == axes, argument, "has {} numbers, but there are {} spatial axes",
               list.size(), axes);
  const int64_t value = list.empty() ? least : list[list.size() == 1 ? 0 : axis];
  call.require(value >= least && value <= longest_axis, argument, "holds {}, but must hold numbers from {} to {}",
               value, least, longest_axis);
  return value;
}

void split_padding(WindowAxis& axis, Padding padding, int64_t total) {
  const int64_t half = total >> 1;
  axis.before = padding == Padding::same_upper ? half : total - half;
  axis.after = total - axis.before;
}

void sweep_forward(const Call& call, WindowAxis& axis, Padding padding, bool overhanging) {
  if (padding != Padding::given) {
    axis.output = static_cast<int64_t>(parts(axis.input, axis.stride));
    split_padding(axis, padding, std::max<int64_t>(0, (axis.output - 1) * axis.stride + axis.reach() - axis.input));
  }
  const int64_t padded = axis.before + axis.input + axis.after;
  call.limit("positions along a padded axis", padded + (overhanging ? axis.stride : 0), longest_axis);
  if (padding != Padding::given) return;
  const int64_t room = padded - axis.reach() + (overhanging ? axis.stride - 1 : 0);
  call.require(room >= 0, "x", "has an axis of {} with its padding, but the window spans {}", padded, axis.reach());
  axis.output = room / axis.stride + 1;
  if (overhanging && (axis.output - 1) * axis.stride >= axis.before + axis.input) --axis.output;
}

void sweep_transposed(const Call& call, WindowAxis& axis, Padding padding, int64_t extra) {
  call.require(axis.input > 0, "x", "has an empty spatial axis");
  const int64_t spread = (axis.input - 1) * axis.stride + axis.reach() + extra;
  call.limit("positions along a padded axis", std::max(spread, axis.input * axis.stride), longest_axis);
  if (padding != Padding::given) split_padding(axis, padding, spread - axis.input * axis.stride);
  axis.output = spread - axis.before - axis.after;
  call.require(axis.output >= 0, "pads", "take {} from an axis of {} outputs", axis.before + axis.after, spread);
}

}  // namespace

Dims WindowGeometry::output_shape(int64_t output_channels) const {
  Dims shape{batch, x.output};
  if (axes == 2) shape.insert(1, y.output);
  shape.insert(layout == ImageLayout::channels_first ? 1 : axes + 1, output_channels);
  return shape;
}

Tensor WindowGeometry::as_pixels(const Tensor& tensor) const {
  const bool first = layout == ImageLayout::channels_first;
  Dims shape = tensor.shape();
  if (axes == 1) shape.insert(first ? 2 : 1, 1);
  return first ? tensor.reshaped(shape).permuted({0, 2, 3, 1}) : tensor.reshaped(shape);
}

WindowGeometry sweep_window(const Call& call, const Window& window, const Tensor& x, const Dims& taps, Sweep sweep,
                            const Dims& output_padding) {
  call.require(x.rank() == 3 || x.rank() == 4, "x",
               "has shape {}, but must have a batch, channels and 1 or 2 more axes", x.shape().text());
  check_enum(call, "padding", window.padding);
  check_enum(call, "layout", window.layout);
  call.require(window.pads.empty() || window.padding == Padding::given, "pads", "cannot go with automatic padding");
  const size_t axes = x.rank() - 2;
  const bool first = window.layout == ImageLayout::channels_first, uneven = window.pads.size() == 2 * axes;
  WindowGeometry geometry{x.extent(0), x.extent(first ? 1 : -1), {}, {}, axes, window.layout};
  for (size_t index = 0; index < axes; ++index) {
    WindowAxis& axis = index + 1 == axes ? geometry.x : geometry.y;
    axis.input = x.shape()[index + (first ? 2 : 1)];
    call.limit("positions along an axis", axis.input, longest_axis);
    axis.taps = listed(call, "window", taps, index, axes, 1);
    axis.stride = listed(call, "strides", window.strides, index, axes, 1);
    axis.dilation = listed(call, "dilations", window.dilations, index, axes, 1);
    call.limit("positions under a window", axis.reach(), longest_axis);
    axis.before = listed(call, "pads", uneven ? window.pads.part(0, axes) : window.pads, index, axes, 0);
    axis.after = listed(call, "pads", uneven ? window.pads.part(axes) : window.pads, index, axes, 0);
    if (sweep == Sweep::transposed)
      sweep_transposed(call, axis, window.padding, listed(call, "output_padding", output_padding, index, axes, 0));
    else
      sweep_forward(call, axis, window.padding, sweep == Sweep::overhanging);
  }
  return geometry;
}

}  // namespace treadle::ops
