#include <treadle/layout.hpp>

#include "ops/common/dealer.hpp"
#include "ops/common/enums.hpp"
#include "ops/common/types.hpp"
#include "ops/common/words.hpp"
#include "ops/layout/checks.hpp"
#include "pads.treadle.hpp"

namespace treadle {
namespace {

using ops::Call;

/// Places along an axis, and their sums with a period, stay within 32 bits.
constexpr int64_t longest_axis = int64_t{1} << 30;

/// One axis of the input, and what is added to it.
struct Padded {
  int64_t size, stride, before, extent;
  bool is_plain() const { return size == extent; }
};

/// The axes of `x`, with neighbours joined where the faster has no border and, with `constant`, whatever the slower
/// has.
std::vector<Padded> joined_axes(const Tensor& x, const Dims& before, const Dims& shape, bool constant) {
  std::vector<Padded> axes{{1, 1, 0, 1}};
  for (size_t i = 0; i < x.rank(); ++i) {
    const Padded axis{x.shape()[i], x.strides()[i], before[i], shape[i]};
    Padded& outer = axes.back();
    if (axis.is_plain() && axis.size == 1) continue;
    if (outer.is_plain() && outer.size == 1)
      outer = axis;
    else if (axis.is_plain() && (constant || outer.is_plain()) && outer.stride == axis.stride * axis.size &&
             outer.extent * axis.size <= longest_axis)
      outer = {outer.size * axis.size, axis.stride, outer.before * axis.size, outer.extent * axis.size};
    else
      axes.push_back(axis);
  }
  return axes;
}

/// How many elements can move as one word.
int64_t word_elements(const Call& call, std::span<const Padded> axes, bool constant, const Tensor& x,
                      const Tensor& out) {
  const Padded& last = axes.back();
  if (last.stride != 1 || !(constant || last.is_plain())) return 1;
  const uint64_t bytes =
      ops::common_power(ops::widest_word(call.device()), x.elements().alignment(), out.elements().alignment());
  uint64_t count = ops::common_power(bytes / size_of(x.type()), last.size, last.before, last.extent, x.origin());
  for (const Padded& axis : axes.first(axes.size() - 1)) count = ops::common_power(count, axis.stride);
  return static_cast<int64_t>(count);
}

void record(const Call& call, PadMode mode, uint64_t value, const Tensor& x, const Dims& before, const Tensor& out) {
  const bool constant = mode == PadMode::constant;
  std::vector<Padded> axes = joined_axes(x, before, out.shape(), constant);
  const int64_t count = word_elements(call, axes, constant, x, out);
  for (Padded& axis : axes) axis.stride /= count;
  Padded& last = axes.back();
  last = {last.size / count, count == 1 ? last.stride : 1, last.before / count, last.extent / count};
  call.limit("words", out.size() / count, UINT32_MAX);

  const size_t element = size_of(x.type());
  value &= ops::highest(ops::integer_type(element, false));
  for (size_t bytes = element; bytes < 8; bytes *= 2) value |= value << 8 * bytes;
  padding::Plan plan{.origin = x.origin() / count,
                     .value = std::bit_cast<std::array<uint32_t, 2>>(value),
                     .bytes = static_cast<uint32_t>(count * element),
                     .border = static_cast<padding::Border>(mode)};
  Dims shape;
  for (const Padded& axis : axes) {
    call.limit("positions along an axis", axis.extent, longest_axis);
    const int64_t period = std::max<int64_t>(mode == PadMode::reflect ? 2 * (axis.size - 1) : axis.size, 1);
    plan.axes[plan.rank++] = {.extent = ops::Divider::by(axis.extent),
                              .period = ops::Divider::by(period),
                              .stride = axis.stride,
                              .size = static_cast<uint32_t>(axis.size),
                              .before = static_cast<uint32_t>(axis.before),
                              .phase = static_cast<uint32_t>(period - axis.before % period)};
    shape.push_back(axis.extent);
  }
  ops::deal(ops::Axes<1>{shape, {dense_strides(shape)}}, call.device(), padding::slots,
            [&](const ops::Deal<1>& dealt, uint64_t threads) {
              plan.deal = dealt;
              call.commands().launch(kernels::treadle_pad, threads, plan, plan.axes[dealt.axis], ops::bytes_of(x),
                                     ops::bytes_of(out));
            });
}

}  // namespace

Tensor Layout::pad(Commands& commands, const PadOptions& options, const Tensor& x, const Tensor& out) const {
  const Call call("pad", *this, commands);
  call.input("x", x);
  const size_t count = options.before.size();
  call.require(options.after.size() == count, "after", "has {} numbers, but before has {}", options.after.size(),
               count);
  call.require(count <= x.rank(), "before", "has {} numbers, but there are {} axes", count, x.rank());
  ops::check_enum(call, "mode", options.mode);
  const uint64_t value = ops::encoded(call, "value", options.value, x.type());
  const Dims axes = ops::listed_axes(call, options.axes, count, -static_cast<int64_t>(count), x.rank());

  Tensor kept = x;
  Dims shape = x.shape(), before = shape;
  std::ranges::fill(before, 0);
  for (size_t i = 0; i < count; ++i) {
    const int64_t axis = axes[i], head = options.before[i], tail = options.after[i], size = shape[axis];
    call.limit("positions in a border", std::max({head, tail, int64_t{0}}), longest_axis);
    call.require(std::min(head, tail) >= -size - longest_axis && size + head + tail >= 0, "before",
                 "and after take more than the {} positions of axis {}", size, axis);
    // What one side takes beyond the input comes off the other's border.
    const int64_t first = -std::clamp<int64_t>(head, -size, 0),
                  left = std::max<int64_t>(size - first + std::clamp<int64_t>(tail, -size, 0), 0);
    kept = kept.slice(axis, first, left);
    before[axis] = left == 0 ? 0 : head + first;
    shape[axis] += head + tail;
    call.require(options.mode == PadMode::constant || left > 0 || shape[axis] == 0, "x",
                 "has nothing along axis {} to make a border from", axis);
  }
  return call.write_dense(call.output("out", out, x.type(), shape), {x},
                          [&](const Tensor& target) { record(call, options.mode, value, kept, before, target); });
}

}  // namespace treadle
