// Records a convolution as a product: a row for each window, a column for each output channel, a batch of groups.
#include "conv_tiles_bf16.treadle.hpp"
#include "conv_tiles_f16.treadle.hpp"
#include "conv_tiles_f32.treadle.hpp"
#include "ops/conv/packing.hpp"
#include "ops/conv/variants.hpp"
#include "ops/conv/winograd.hpp"
#include "ops/gemm/choice.hpp"
#include "ops/gemm/cuda.hpp"
#include "ops/gemm/launch.hpp"
#include "ops/gemm/variants.hpp"

namespace treadle::conv {
namespace {

AnyKernel gathering_kernel(const gemm::Job& job, Slot slot) {
  const auto index = static_cast<size_t>(slot);
  if (job.input == DType::f32) return kernels::treadle_conv_f32[index];
  if (job.output == DType::f16) return kernels::treadle_conv_f16[index];
  if (job.output == DType::bf16) return kernels::treadle_conv_bf16[index];
  if (job.input == DType::f16) return kernels::treadle_conv_f16_f32[index];
  return kernels::treadle_conv_bf16_f32[index];
}

void launch_gathering(const ops::Call& call, const gemm::Job& job, GemmVariant variant) {
  gemm::Plan plan = job.plan;
  plan.tile_m = variant.tile_m, plan.tiles_m = parts(plan.m, variant.tile_m);
  plan.tile_n = variant.tile_n, plan.tiles_n = parts(plan.n, variant.tile_n);
  Grid groups(uint64_t{plan.tiles_m} * plan.tiles_n, plan.batch);
  if (variant.method == GemmMethod::mma_sync)
    groups = groups.with_shared(gemm::mma_sync_shared_bytes(plan.tile_m, plan.tile_n));
  call.commands().dispatch(gathering_kernel(job, slot_of(variant)), groups, plan, job.lhs, job.rhs, job.product,
                           job.bias, job.residual, static_cast<uint32_t>(job.activation));
}

/// Describes a dense tensor whose last axis is cut into `groups`, as a matrix for each.
AnyBuffer place_groups(const Tensor& tensor, int64_t groups, gemm::Layout& layout) {
  if (!tensor) return {};
  layout.rows = tensor.size() / tensor.extent(-1), layout.columns = tensor.extent(-1) / groups;
  return gemm::place("operand", tensor.elements(), tensor.type(),
                     {.stride = tensor.extent(-1), .batch_stride = layout.columns}, groups, layout);
}

/// `x`, dense and with each group's channels a multiple of `unit`.
Tensor in_whole_units(const ops::Call& call, const Tensor& x, const Filter& filter, int64_t unit) {
  // An image with no pixels is all padding, but a kernel may read its first pixel in place of that.
  if (x.size() == 0) return call.scratch(x.type(), {1, filter.groups * parts(filter.inputs, unit) * unit});
  if (filter.inputs % unit == 0) return call.dense(x, unit == 1 ? 1 : 16);
  Dims shape{x.extent(0), x.extent(1), x.extent(2), filter.groups, filter.inputs};
  const Tensor grouped = x.reshaped(shape);
  shape[4] = static_cast<int64_t>(parts(filter.inputs, unit)) * unit;
  return padded(call, grouped, shape).reshaped({shape[0], shape[1], shape[2], -1});
}

bool is_pointwise(const ops::WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.output == axis.input;
}

void record_into(const ops::Call& call, const Problem& problem, const Tensor& target,
                 std::optional<GemmVariant> forced) {
  const Filter& filter = problem.filter;
  const DType type = target.type();
  const bool on_cpu = call.device().features.has(Feature::cpu);
  const bool plain = !forced && is_pointwise(problem.geometry.y) && is_pointwise(problem.geometry.x);
  const int64_t depth = on_cpu ? filter.inputs : problem.weights.extent(3), row = filter.taps() * depth;
  const gemm::Windows windows{for_kernels(problem.geometry.y), for_kernels(problem.geometry.x), ops::Divider::by(depth),
                              ops::Divider::by(depth * filter.width)};
  const bool boxes = has_copy_engine(call.device(), type) && gemm::suits_copy_engine(windows) &&
                     (!forced || uses_copy_engine(*forced));
  if (forced && uses_copy_engine(*forced) && !boxes)
    throw Unsupported("convolve", "another variant", "one that can read these windows", forced->name());

  gemm::Job job{.input = type,
                .output = type,
                .plan = gemm::check_sizes({.m = target.size() / target.extent(3),
                                           .n = filter.outputs,
                                           .k = plain ? filter.inputs : row,
                                           .batch = filter.groups,
                                           .transpose_rhs = true}),
                .activation = problem.activation,
                .in_panels = on_cpu};
  gemm::Plan& plan = job.plan;
  plan.residual_first = problem.residual_first;
  if (!plain) plan.windows = windows;
  const int64_t unit = plain || on_cpu ? 1 : boxes && filter.groups > 1 ? box_channels : vector_channels(type);
  job.lhs = place_groups(in_whole_units(call, problem.x, filter, unit), filter.groups, plan.lhs);
  job.rhs = on_cpu ? problem.weights.elements()
                   : gemm::place("weights", problem.weights.elements(), type, {.stride = row}, plan.batch, plan.rhs);
  job.product = place_groups(target, filter.groups, plan.product);
  job.bias = place_groups(call.dense(problem.bias), filter.groups, plan.bias);
  job.residual = place_groups(call.dense(problem.residual), filter.groups, plan.residual);
  if (on_cpu && !forced && suits_winograd(job))
    launch_winograd(call, job);
  else if (plain || on_cpu || boxes)
    gemm::run(call, job, forced);
  else
    gemm::run_with(call, job, forced.value_or(choose_gathering(call.device(), job, call.deterministic())),
                   launch_gathering);
}

}  // namespace

void record_product(const ops::Call& call, const Problem& problem, std::optional<GemmVariant> forced) {
  write_result(call, problem, {0, 1, 2, 3}, 1,
               [&](const Tensor& target) { record_into(call, problem, target, forced); });
}

}  // namespace treadle::conv
