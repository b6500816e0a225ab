// The operations that are copies between views.
#include <treadle/layout.hpp>

#include "ops/common/broadcast.hpp"
#include "ops/layout/checks.hpp"
#include "ops/layout/join.hpp"

namespace treadle {
namespace {

using ops::Call;

/// Each part of a split is a tensor of its own, even if it is empty.
constexpr uint64_t most_parts = 1 << 20;

Tensor copy_of(const Call& call, const Tensor& view, const Tensor& out) {
  return call.write_apart(call.output("out", out, view.type(), view.shape()), {&view, 1},
                          [&](const Tensor& target) { call.copy(view, target); });
}

/// Fills `to` with repeats of `from`, which has the same rank and is not empty.
void repeat(const Call& call, const Tensor& from, const Tensor& to) {
  // An axis that is both repeated and longer than one becomes two.
  const auto doubles = [&](size_t axis) { return from.shape()[axis] != 1 && from.shape()[axis] != to.shape()[axis]; };
  size_t needed = 0, last = 0;
  for (size_t axis = 0; axis < to.rank(); ++axis) {
    needed += (to.shape()[axis] != 1) + doubles(axis);
    if (doubles(axis)) last = axis;
  }
  if (needed > max_rank) {
    // Repeat along the other axes first, and then double what is there along the last such axis.
    const int64_t extent = from.shape()[last];
    const auto axis = static_cast<int64_t>(last);
    repeat(call, from, to.slice(axis, 0, extent));
    for (int64_t done = extent; done < to.shape()[last]; done *= 2) {
      const int64_t count = std::min(done, to.shape()[last] - done);
      call.copy(to.slice(axis, 0, count), to.slice(axis, done, count));
    }
    return;
  }
  Dims shape, from_strides, to_strides;
  const auto add = [&](int64_t extent, int64_t from_stride, int64_t to_stride) {
    if (extent == 1) return;
    shape.push_back(extent);
    from_strides.push_back(from_stride);
    to_strides.push_back(to_stride);
  };
  for (size_t axis = 0; axis < to.rank(); ++axis) {
    const int64_t extent = from.shape()[axis];
    add(to.shape()[axis] / extent, 0, extent * to.strides()[axis]);
    add(extent, from.strides()[axis], to.strides()[axis]);
  }
  call.copy({from.elements(), from.type(), shape, from_strides, from.origin()},
            {to.elements(), to.type(), shape, to_strides, to.origin()});
}

}  // namespace

Tensor Layout::copy(Commands& commands, const Tensor& x, const Tensor& out) const {
  const Call call("copy", *this, commands);
  call.input("x", x);
  return copy_of(call, x, out);
}

Tensor Layout::transpose(Commands& commands, const Dims& axes, const Tensor& x, const Tensor& out) const {
  const Call call("transpose", *this, commands);
  call.input("x", x);
  Dims order = ops::listed_axes(call, axes, x.rank(), 0, x.rank());
  if (axes.empty()) std::ranges::reverse(order);
  return copy_of(call, x.permuted(order), out);
}

Tensor Layout::slice(Commands& commands, const SliceOptions& options, const Tensor& x, const Tensor& out) const {
  const Call call("slice", *this, commands);
  call.input("x", x);
  const size_t count = options.starts.size();
  call.require(options.ends.size() == count, "ends", "are {}, but there are {} starts", options.ends.size(), count);
  call.require(options.steps.empty() || options.steps.size() == count, "steps", "are {}, but there are {} starts",
               options.steps.size(), count);
  const Dims axes = ops::listed_axes(call, options.axes, count, 0, x.rank());
  Tensor view = x;
  for (size_t i = 0; i < count; ++i) {
    const int64_t extent = x.extent(axes[i]);
    call.require(options.steps.empty() || options.steps[i] != 0, "steps", "include zero");
    if (extent == 0) continue;
    const int64_t step = options.steps.empty() ? 1 : std::clamp(options.steps[i], -extent, extent), back = step < 0;
    const auto bound = [&](int64_t given, int64_t least) {
      return std::clamp(given < 0 ? given + extent : given, least, extent - back);
    };
    const int64_t first = bound(options.starts[i], 0), distance = bound(options.ends[i], -back) - first;
    view = view.slice(axes[i], first, std::max<int64_t>((distance + step + (back ? 1 : -1)) / step, 0), step);
  }
  return copy_of(call, view, out);
}

Tensor Layout::expand(Commands& commands, const Dims& shape, const Tensor& x, const Tensor& out) const {
  const Call call("expand", *this, commands);
  call.input("x", x);
  call.require(std::ranges::all_of(shape, [](int64_t extent) { return extent >= 0; }), "shape",
               "has a negative extent");
  return copy_of(call, x.broadcast_to(ops::broadcast_shape(call, "shape", x.shape(), shape)), out);
}

Tensor Layout::tile(Commands& commands, const Dims& repeats, const Tensor& x, const Tensor& out) const {
  const Call call("tile", *this, commands);
  call.input("x", x);
  Dims shape = ops::led_by_ones(repeats, x.rank());
  const Tensor from = x.broadcast_to(ops::led_by_ones(x.shape(), shape.size()));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    call.require(shape[axis] >= 0, "repeats", "include {}", shape[axis]);
    shape[axis] = Dims{shape[axis], from.shape()[axis]}.product();
  }
  return call.write_apart(call.output("out", out, x.type(), shape), {&x, 1},
                          [&](const Tensor& target) { repeat(call, from, target); });
}

Tensor Layout::concat(Commands& commands, int64_t axis, std::span<const Tensor> parts, const Tensor& out) const {
  const Call call("concat", *this, commands);
  call.require(!parts.empty(), "parts", "are missing");
  call.input("parts", parts[0]);
  const size_t index = call.axis("axis", axis, parts[0].rank());
  Dims shape = parts[0].shape();
  int64_t total = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].rank() == shape.size()) shape[index] = parts[i].shape()[index];
    call.input(("parts[" + std::to_string(i) + "]").c_str(), parts[i], parts[0].type(), shape);
    call.require(!__builtin_add_overflow(total, shape[index], &total), "parts", "are too long together");
  }
  shape[index] = total;
  return call.write_apart(call.output("out", out, parts[0].type(), shape), parts,
                          [&](const Tensor& target) { ops::join(call, index, parts, target); });
}

std::vector<Tensor> Layout::split(Commands& commands, const SplitOptions& options, const Tensor& x,
                                  std::span<const Tensor> outs) const {
  const Call call("split", *this, commands);
  call.input("x", x);
  const int64_t extent = x.shape()[call.axis("axis", options.axis, x.rank())];
  call.require(options.sizes.empty() ? options.parts > 0 : options.parts == 0, "parts",
               "is {}, but must be positive if there are no sizes, and otherwise zero", options.parts);
  const size_t count = options.sizes.size() + options.parts;
  call.limit("parts", count, most_parts);
  call.require(outs.empty() || outs.size() == count, "outs", "are {}, but there are {} parts", outs.size(), count);
  const bool clashes = std::ranges::any_of(outs, [&](const Tensor& out) { return Call::clashes(out, {x}); });
  const Tensor whole = clashes ? call.copied(x) : x;

  std::vector<Tensor> results;
  int64_t first = 0;
  for (size_t i = 0; i < count; ++i) {
    const int64_t left = extent - first;
    const int64_t size = options.sizes.empty() ? std::min<int64_t>(ops::parts(extent, count), left) : options.sizes[i];
    call.require(size >= 0 && (i + 1 < count ? size <= left : size == left), "sizes", "do not divide up {} positions",
                 extent);
    results.push_back(copy_of(call, whole.slice(options.axis, first, size), outs.empty() ? Tensor() : outs[i]));
    first += size;
  }
  return results;
}

}  // namespace treadle
