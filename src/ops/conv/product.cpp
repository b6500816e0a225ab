// Records a convolution as a product: a row for each window, a column for each output channel, a batch of groups.
#include "conv_planar.treadle.hpp"
#include "conv_tiles_bf16.treadle.hpp"
#include "conv_tiles_f16.treadle.hpp"
#include "conv_tiles_f32.treadle.hpp"
#include "ops/common/types.hpp"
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

AnyKernel planar_kernel(DType type) {
  return ops::float_kernel(type, kernels::treadle_conv_planes_f32, kernels::treadle_conv_planes_f16,
                           kernels::treadle_conv_planes_bf16);
}

void launch(const ops::Call& call, const gemm::Job& job, GemmVariant variant, const AnyKernel& kernel) {
  gemm::Plan plan = job.plan;
  gemm::set_tiles(call, plan, variant.tile_m, variant.tile_n);
  Grid groups(uint64_t{plan.tiles_m} * plan.tiles_n, plan.batch);
  if (variant.method == GemmMethod::mma_sync)
    groups = groups.with_shared(gemm::mma_sync_shared_bytes(plan.tile_m, plan.tile_n));
  call.commands().dispatch(kernel, groups, plan, job.lhs, job.rhs, job.product, job.bias, job.residual,
                           static_cast<uint32_t>(job.activation));
}

void launch_gathering(const ops::Call& call, const gemm::Job& job, GemmVariant variant) {
  launch(call, job, variant, gathering_kernel(job, slot_of(variant)));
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
  return call.zero_padded(grouped, shape, 16).reshaped({shape[0], shape[1], shape[2], -1});
}

bool is_pointwise(const ops::WindowAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.output == axis.input;
}

/// The sizes and epilogue of a product whose K covers `depth` channels of each tap.
gemm::Job job_of(const Problem& problem, int64_t depth) {
  const Filter& filter = problem.filter;
  const DType type = problem.out.type();
  gemm::Job job{.input = type,
                .output = type,
                .plan = gemm::check_sizes({.m = problem.out.size() / problem.out.extent(3),
                                           .n = filter.outputs,
                                           .k = filter.taps() * depth,
                                           .batch = filter.groups,
                                           .transpose_rhs = true}),
                .activation = problem.activation};
  job.plan.residual_first = problem.residual_first;
  return job;
}

gemm::Windows windows_of(const Problem& problem, int64_t depth) {
  return {for_kernels(problem.geometry.y), for_kernels(problem.geometry.x), ops::Divider::by(depth),
          ops::Divider::by(depth * problem.filter.width)};
}

/// Records a convolution on images as they lie, if their channels come first and that is quicker than turning them.
bool record_planar(const ops::Call& call, const Problem& problem, std::optional<GemmVariant> forced) {
  if (!call.device().features.has(Feature::vulkan) || problem.x.size() == 0 ||
      !problem.x.permuted(channels_first()).is_dense() || (problem.x.is_dense() && problem.out.is_dense()))
    return false;
  const int64_t depth = problem.weights.extent(3);
  gemm::Job job = job_of(problem, depth);
  gemm::Plan& plan = job.plan;
  plan.windows = windows_of(problem, depth), plan.lhs.columns = problem.filter.inputs;
  const auto variant = choose_planar(call.device(), job, call.deterministic(), forced);
  if (!variant) return false;
  write_result(call, problem, channels_first(), 1, [&](const Tensor& target) {
    job.lhs = problem.x.elements(), job.bias = call.dense(problem.bias).elements();
    job.rhs = gemm::place("weights", problem.weights.elements(), job.input, {}, plan.batch, plan.rhs);
    if (problem.residual) job.residual = call.dense(problem.residual.permuted(channels_first())).elements();
    job.product = target.elements(), plan.product.alignment = std::min<size_t>(job.product.alignment(), 16);
    launch(call, job, *variant, planar_kernel(job.input));
  });
  return true;
}

void record_into(const ops::Call& call, const Problem& problem, const Tensor& target,
                 std::optional<GemmVariant> forced) {
  const Filter& filter = problem.filter;
  const DType type = target.type();
  const bool on_cpu = call.device().features.has(Feature::cpu);
  const bool plain = !forced && is_pointwise(problem.geometry.y) && is_pointwise(problem.geometry.x);
  const int64_t depth = on_cpu ? filter.inputs : problem.weights.extent(3), row = filter.taps() * depth;
  const gemm::Windows windows = windows_of(problem, depth);
  const bool boxes = has_copy_engine(call.device(), type) && gemm::suits_copy_engine(windows) &&
                     (!forced || uses_copy_engine(*forced));
  if (forced && uses_copy_engine(*forced) && !boxes)
    throw Unsupported("convolve", "another variant", "one that can read these windows", forced->name());

  gemm::Job job = job_of(problem, plain ? filter.inputs : depth);
  job.in_panels = on_cpu;
  gemm::Plan& plan = job.plan;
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

bool suits_matmul(const ops::Call& call, const Problem& problem) {
  const Filter& filter = problem.filter;
  const int64_t pixels = problem.x.extent(1) * problem.x.extent(2), vector = vector_channels(problem.x.type());
  // Each image has tiles of its own, which must be nearly full and read whole vectors.
  return call.device().features.has(Feature::cuda) && !call.deterministic() && filter.groups == 1 &&
         is_pointwise(problem.geometry.y) && is_pointwise(problem.geometry.x) && pixels >= 128 &&
         pixels % vector == 0 && filter.outputs >= 32 && !(problem.residual && problem.residual_first) &&
         problem.x.permuted(channels_first()).is_dense() && problem.out.permuted(channels_first()).is_dense();
}

void record_matmul(const ops::Call& call, const Gemm& gemm, const Problem& problem) {
  const Filter& filter = problem.filter;
  const auto planes = [&](const Tensor& images) {
    if (!images) return images;
    return call.dense(images.permuted(channels_first())).reshaped({images.extent(0), images.extent(3), -1});
  };
  const MatmulOptions options{.bias = problem.bias ? call.dense(problem.bias).reshaped({filter.outputs, 1}) : Tensor(),
                              .activation = problem.activation,
                              .residual = planes(problem.residual)};
  gemm.matmul(call.commands(), options, problem.weights.reshaped({filter.outputs, -1}).slice(1, 0, filter.inputs),
              planes(problem.x), planes(problem.out));
}

void record_product(const ops::Call& call, const Problem& problem, std::optional<GemmVariant> forced) {
  if (record_planar(call, problem, forced)) return;
  write_result(call, problem, {0, 1, 2, 3}, 1,
               [&](const Tensor& target) { record_into(call, problem, target, forced); });
}

}  // namespace treadle::conv
