#include "ops/conv/packing.hpp"

#include "ops/conv/variants.hpp"
#include "ops/gemm/kernels/plans.hpp"

namespace treadle::conv {
namespace {

/// A tensor from the device's pool. A recording keeps what it uses, so this serves as scratch memory too.
Tensor allocate(const ops::Call& call, DType type, const Dims& shape, bool cleared) {
  Tensor made(call.commands().device(), type, shape, uninitialized);
  if (cleared && made.size() != 0) call.commands().fill(made.elements().as<uint8_t>(), 0);
  return made;
}

/// The channels that each tap takes up along K.
int64_t tap_depth(const DeviceInfo& device, DType type, const Filter& filter, std::optional<GemmVariant> variant) {
  // Hopper's own instructions are twice as fast as the older ones, so they are worth as much padding again. The copy
  // engine makes that up from nothing only at the end of a pixel.
  const bool fills_boxes = filter.groups == 1 && filter.inputs >= box_channels / 2;
  const bool boxes = variant ? uses_copy_engine(*variant) : has_copy_engine(device, type) && fills_boxes;
  const int64_t unit = boxes ? box_channels : vector_channels(type);
  return static_cast<int64_t>(parts(filter.inputs, unit)) * unit;
}

/// `weights` is [groups, outputs, height, width, inputs].
Tensor in_panels(const ops::Call& call, const Tensor& weights, const Filter& filter) {
  const int64_t width = gemm::cpu_panel, whole = filter.outputs / width, rest = filter.outputs % width;
  const auto shape = [&](int64_t panels, int64_t columns) -> Dims {
    return {filter.groups, panels, columns, filter.height, filter.width, filter.inputs};
  };
  const Dims order{0, 1, 3, 4, 5, 2};
  const int64_t count = whole + (rest != 0);
  const Tensor panels = allocate(call, weights.type(),
                                 {filter.groups, count, filter.height, filter.width, filter.inputs, width}, rest != 0);
  if (whole != 0)
    call.copy(weights.slice(1, 0, whole * width).reshaped(shape(whole, width)).permuted(order),
              panels.slice(1, 0, whole));
  if (rest != 0)
    call.copy(weights.slice(1, whole * width, rest).reshaped(shape(1, rest)).permuted(order),
              panels.slice(1, whole, 1).slice(5, 0, rest));
  return panels.reshaped({filter.groups, count, filter.taps() * filter.inputs, width});
}

}  // namespace

bool prefers_direct(const Filter& filter) {
  // Several groups also cost a product a copy of the image, in which each is padded to whole vectors.
  return filter.inputs * filter.outputs < (filter.groups == 1 ? 16 : 64);
}

Tensor padded(const ops::Call& call, const Tensor& from, const Dims& shape) {
  Tensor whole = allocate(call, from.type(), shape, shape != from.shape()), part = whole;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    part = part.slice(static_cast<int64_t>(axis), 0, from.shape()[axis]);
  call.copy(from, part);
  return whole;
}

Tensor pack(const ops::Call& call, const Tensor& weights, const Filter& filter, bool direct,
            std::optional<GemmVariant> variant) {
  const auto [groups, inputs, outputs, height, width, transposed] = filter;
  if (weights.size() == 0) return allocate(call, weights.type(), {0}, false);
  const Tensor given = transposed
                           ? weights.reshaped({groups, inputs, outputs, height, width}).permuted({0, 2, 3, 4, 1})
                           : weights.reshaped({groups, outputs, inputs, height, width}).permuted({0, 1, 3, 4, 2});
  const auto arranged = [&](const Dims& order, const Dims& shape) {
    const Tensor view = given.permuted(order);
    return padded(call, view, view.shape()).reshaped(shape);
  };
  if (direct) return arranged({2, 3, 4, 0, 1}, {filter.taps(), inputs, groups * outputs});
  if (transposed) return arranged({0, 2, 3, 1, 4}, {groups, filter.taps() * outputs, inputs});
  if (call.device().features.has(Feature::cpu)) return in_panels(call, given, filter);
  const int64_t depth = tap_depth(call.device(), weights.type(), filter, variant);
  return padded(call, given, {groups, outputs, height, width, depth}).reshaped({groups, outputs, filter.taps(), depth});
}

}  // namespace treadle::conv
