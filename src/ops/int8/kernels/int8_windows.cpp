// What a convolution of bytes needs besides the products.
#include <treadle/ops/vectors.hpp>

#include "int8_epilogue.hpp"
#include "int8_plan.hpp"

using namespace treadle;
using namespace treadle::int8;

/// The inputs under one output pixel.
class PixelWindow {
 public:
  PixelWindow(const Sweep& sweep, uint32_t pixel) : sweep_(sweep) {
    const auto [rest, column] = sweep.x.outputs.divide(pixel);
    const auto [image, row] = sweep.y.outputs.divide(rest);
    first_row_ = size_t{image} * sweep.y.inputs;
    top_ = row * sweep.y.stride - sweep.y.before, left_ = column * sweep.x.stride - sweep.x.before;
  }

  bool covers(uint32_t tap_y, uint32_t tap_x) const {
    return (y(tap_y) < sweep_.y.inputs) & (x(tap_x) < sweep_.x.inputs);
  }
  /// Where a group's first channel lies under a tap that covers an input.
  size_t offset(uint32_t tap_y, uint32_t tap_x, uint32_t group) const {
    return (((first_row_ + y(tap_y)) * sweep_.x.inputs + x(tap_x)) * sweep_.groups + group) * sweep_.inputs.divisor;
  }

 private:
  uint32_t y(uint32_t tap) const { return top_ + tap * sweep_.y.dilation; }
  uint32_t x(uint32_t tap) const { return left_ + tap * sweep_.x.dilation; }

  const Sweep& sweep_;
  size_t first_row_;
  uint32_t top_, left_;
};

/// Writes each window as a line, with the bits of `flip` flipped. A thread takes a piece (x) of one group's (y) lines.
/// The padding of the image is its zero point, and that of a line is zeros.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_int8_windows(const Sweep& sweep, uint32_t flip,
                                                           std::span<const uint8_t> x,
                                                           std::span<const uint8_t> zero_point,
                                                           std::span<vec<uint32_t, 4>> lines) {
  const auto [pixel, piece] = sweep.items.divide(thread_id().x);
  const uint32_t group = thread_id().y, zero = zero_point.empty() ? 0 : zero_point[0];
  const PixelWindow window(sweep, pixel);
  auto [tap, channel] = sweep.inputs.divide(piece * piece_bytes);
  auto [tap_y, tap_x] = sweep.x.taps.divide(tap);
  vec<uint32_t, 4> words{};
  if (sweep.inputs.divisor % piece_bytes == 0) {
    words = splat<4>(zero * 0x01010101);
    if (window.covers(tap_y, tap_x))
      words = *reinterpret_cast<const vec<uint32_t, 4>*>(&x[window.offset(tap_y, tap_x, group) + channel]);
    words = words ^ flip;
  } else {
    ops::unrolled<piece_bytes>([&](uint32_t i) {
      if (tap_y >= sweep.y.taps.divisor) return;
      const uint32_t byte = window.covers(tap_y, tap_x) ? x[window.offset(tap_y, tap_x, group) + channel] : zero;
      words[i / 4] |= (byte ^ (flip & 0xff)) << i % 4 * 8;
      if (++channel == sweep.inputs.divisor) channel = 0, ++tap_x;
      if (tap_x == sweep.x.taps.divisor) tap_x = 0, ++tap_y;
    });
  }
  lines[size_t{group} * thread_count().x + thread_id().x] = words;
}

/// A thread for each result. The weights are [height, width, a group's inputs, outputs].
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_int8_direct(const Sweep& sweep, const gemm::Layout& layout,
                                                          std::span<const uint8_t> x, std::span<const uint8_t> weights,
                                                          std::span<uint8_t> product, const Terms& terms) {
  const auto [pixel, output] = sweep.items.divide(thread_id().x);
  const uint32_t group = sweep.outputs.quotient(output), inputs = sweep.inputs.divisor, outputs = sweep.items.divisor;
  const PixelWindow window(sweep, pixel);
  const Side &left = terms.rows, &right = terms.columns;
  const uint32_t left_zero = left.zero(0, 0) - left.shift, right_zero = right.zero(0, output) - right.shift;
  uint32_t sum = 0;
  for (uint32_t tap_y = 0; tap_y < sweep.y.taps.divisor; ++tap_y)
    for (uint32_t tap_x = 0; tap_x < sweep.x.taps.divisor; ++tap_x) {
      if (!window.covers(tap_y, tap_x)) continue;
      const size_t from = window.offset(tap_y, tap_x, group), tap = tap_y * sweep.x.taps.divisor + tap_x;
#pragma nounroll
      for (uint32_t i = 0; i < inputs; ++i)
        sum += ((x[from + i] ^ left.toggle) - left_zero) *
               ((weights[(tap * inputs + i) * outputs + output] ^ right.toggle) - right_zero);
    }
  Epilogue{{product.data(), layout}, terms}.finish_centred<1, 1>({{0, pixel, output}}, {{{sum}}});
}
