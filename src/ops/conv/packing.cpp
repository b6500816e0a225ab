#include "ops/conv/packing.hpp"

#include "ops/conv/variants.hpp"
#include "ops/gemm/repack.hpp"

namespace treadle::conv {
namespace {

/// The channels that each tap takes up along K.
int64_t tap_depth(const DeviceInfo& device, DType type, const Filter& filter, std::optional<GemmVariant> variant) {
  // Hopper's own instructions are twice as fast as the older ones, so they are worth as much padding again. The copy
  // engine makes that up from nothing only at the end of a pixel.
  const bool fills_boxes = filter.groups == 1 && filter.inputs >= box_channels / 2;
  const bool boxes = variant ? uses_copy_engine(*variant) : has_copy_engine(device, type) && fills_boxes;
  const int64_t unit = boxes ? box_channels : vector_channels(type);
  return static_cast<int64_t>(parts(filter.inputs, unit)) * unit;
}

}  // namespace

bool prefers_direct(const Filter& filter) {
  // Several groups also cost a product a copy of the image, in which each is padded to whole vectors.
  return filter.inputs * filter.outputs < (filter.groups == 1 ? 16 : 64);
}

Tensor pack(const ops::Call& call, const Tensor& weights, const Filter& filter, bool direct,
            std::optional<GemmVariant> variant) {
  const auto [groups, inputs, outputs, height, width, transposed] = filter;
  if (weights.size() == 0) return call.fresh(weights.type(), {0});
  const Tensor given = transposed
                           ? weights.reshaped({groups, inputs, outputs, height, width}).permuted({0, 2, 3, 4, 1})
                           : weights.reshaped({groups, outputs, inputs, height, width}).permuted({0, 1, 3, 4, 2});
  const auto padded = [&](const Tensor& view, const Dims& shape) {
    return call.copy_padded(view, call.fresh(view.type(), shape));
  };
  const auto arranged = [&](const Dims& order, const Dims& shape) {
    const Tensor view = given.permuted(order);
    return padded(view, view.shape()).reshaped(shape);
  };
  if (direct) return arranged({2, 3, 4, 0, 1}, {filter.taps(), inputs, groups * outputs});
  if (transposed) return arranged({0, 2, 3, 1, 4}, {groups, filter.taps() * outputs, inputs});
  if (call.device().features.has(Feature::cpu)) return gemm::in_cpu_panels(call, given);
  const int64_t depth = tap_depth(call.device(), weights.type(), filter, variant);
  return padded(given, {groups, outputs, height, width, depth}).reshaped({groups, outputs, filter.taps(), depth});
}

}  // namespace treadle::conv
