// A convolution between its checks and its launches.
#pragma once

#include <optional>

#include <treadle/conv.hpp>
#include <treadle/gemm.hpp>
#include <treadle/gemm/windows.hpp>

#include "ops/common/window.hpp"

namespace treadle::conv {

using ops::parts;

/// The sizes of a convolution's weights. `inputs` and `outputs` count the channels of one group.
struct Filter {
  int64_t groups, inputs, outputs, height, width;
  bool transposed;

  int64_t taps() const { return height * width; }
};

/// A checked convolution. `x`, `out` and `residual` are views [batch, height, width, channels] with any strides.
struct Problem {
  ops::WindowGeometry geometry;
  Filter filter;
  Tensor x, weights, bias, residual, out;
  Activation activation;
  bool residual_first;

  /// Whether some of the output can be written without changing what the rest is made from.
  bool writes_apart() const {
    return !ops::Call::clashes(out, {x, bias}) &&
           !ops::Call::clashes(out, {residual}, ops::Call::InPlace::if_same_view);
  }
};

/// The order that turns such a view into [batch, channels, height, width].
inline Dims channels_first() { return {0, 3, 1, 2}; }

/// An axis as kernels take it.
inline gemm::WindowAxis for_kernels(const ops::WindowAxis& axis) {
  const auto word = [](int64_t value) { return static_cast<uint32_t>(value); };
  return {ops::Divider::by(axis.output), word(axis.input), word(axis.taps), word(axis.stride),
          word(axis.dilation),           word(axis.before)};
}

/// Calls `record(target)` as `Call::write_dense` does, for the output with its axes in `order`. A thread reads each
/// residual just before it writes the same place.
void write_result(const ops::Call& call, const Problem& problem, const Dims& order, size_t alignment, auto record) {
  const bool in_place = !ops::Call::clashes(problem.out, {problem.residual}, ops::Call::InPlace::if_same_view);
  call.write_dense(problem.out.permuted(order), {problem.x, problem.bias, in_place ? problem.x : problem.residual},
                   record, ops::Call::InPlace::never, alignment);
}

/// Records a convolution in which each thread sums its own outputs.
void record_direct(const ops::Call& call, const Problem& problem);

/// Records a transposed convolution as a product of each pixel with every tap, and a pass that adds those up.
void record_transposed(const ops::Call& call, const Gemm& gemm, const Problem& problem,
                       std::optional<GemmVariant> forced);

/// Whether a transposed convolution is quicker as an ordinary one for each remainder of its strides, and that way.
bool suits_phases(const DeviceInfo& device, const Problem& problem);
void record_phases(const ops::Call& call, const Problem& problem);

/// Whether a 1x1 convolution of images with their channels first is quicker as the weights times each image's planes,
/// which turns no image round, and that way.
bool suits_matmul(const ops::Call& call, const Problem& problem);
void record_matmul(const ops::Call& call, const Gemm& gemm, const Problem& problem);

/// Records a convolution as a product of windows and weights.
void record_product(const ops::Call& call, const Problem& problem, std::optional<GemmVariant> forced);

}  // namespace treadle::conv
