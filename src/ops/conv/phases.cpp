// A transposed convolution as ordinary ones: the outputs that lie a stride apart are all reached by the same few taps.
#include "ops/conv/packing.hpp"

namespace treadle::conv {
namespace {

/// The ordinary convolution that gives one axis its outputs from `first` on, and the tap with which its window starts.
struct Phase {
  ops::WindowAxis axis;
  int64_t first_tap;

  Phase(const ops::WindowAxis& whole, int64_t first) : axis(whole) {
    const int64_t stride = whole.stride, reach = first + whole.before, lowest = (reach % stride + stride) % stride;
    axis.taps = static_cast<int64_t>(parts(whole.taps - lowest, stride));
    axis.output = static_cast<int64_t>(parts(whole.output - first, stride));
    axis.stride = 1;
    axis.before = axis.taps - 1 - (reach - lowest) / stride;
    first_tap = lowest + (axis.taps - 1) * stride;
  }
};

}  // namespace

bool suits_phases(const DeviceInfo& device, const Problem& problem) {
  const ops::WindowAxis &y = problem.geometry.y, &x = problem.geometry.x;
  const auto dense = [](const ops::WindowAxis& axis) { return axis.dilation == 1 && axis.taps >= axis.stride; };
  // The weights are laid out on each submission, which takes as long as 50 pixels do. And a product of each pixel
  // with every tap waits for a CPU's memory only where its sums are short.
  return device.features.has(Feature::cpu) && dense(y) && dense(x) && y.input * x.input >= 256 &&
         problem.filter.outputs >= 16 && problem.filter.inputs <= 256 && problem.writes_apart();
}

void record_phases(const ops::Call& call, const Problem& problem) {
  const Filter& filter = problem.filter;
  const ops::WindowAxis &y = problem.geometry.y, &x = problem.geometry.x;
  const Tensor weights =
      problem.weights.reshaped({filter.groups, filter.height, filter.width, filter.outputs, filter.inputs})
          .permuted({0, 3, 4, 1, 2});
  Problem part = problem;
  part.x = call.dense(problem.x);
  for (int64_t top = 0; top < std::min(y.stride, y.output); ++top)
    for (int64_t left = 0; left < std::min(x.stride, x.output); ++left) {
      const Phase down(y, top), across(x, left);
      const auto own = [&](const Tensor& all) {
        return all ? all.slice(1, top, down.axis.output, y.stride).slice(2, left, across.axis.output, x.stride) : all;
      };
      part.geometry.y = down.axis, part.geometry.x = across.axis;
      part.filter = {filter.groups, filter.inputs, filter.outputs, down.axis.taps, across.axis.taps, false};
      const Tensor taps = weights.slice(3, down.first_tap, down.axis.taps, -y.stride)
                              .slice(4, across.first_tap, across.axis.taps, -x.stride);
      part.weights = pack(call, taps, part.filter, false);
      part.out = own(problem.out), part.residual = own(problem.residual);
      record_product(call, part, {});
    }
}

}  // namespace treadle::conv
