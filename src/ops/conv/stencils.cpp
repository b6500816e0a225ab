// Records the kernels in which each thread sums its own outputs.
#include <algorithm>

#include "conv_stencils.treadle.hpp"
#include "ops/common/types.hpp"
#include "ops/conv/kernels/plan.hpp"
#include "ops/conv/packing.hpp"

namespace treadle::conv {
namespace {

Stencil stencil_for(const Problem& problem) {
  const ops::WindowAxis &y = problem.geometry.y, &x = problem.geometry.x;
  if (problem.filter.transposed) return Stencil::transposed;
  if (problem.filter.inputs != 1 || problem.filter.outputs != 1 || x.dilation != 1) return Stencil::any;
  const bool square = y.taps == 3 && x.taps == 3 && y.dilation == 1 && y.stride == x.stride;
  if (square && x.stride <= 2) return x.stride == 1 ? Stencil::square : Stencil::strided_square;
  return x.stride == 1 ? Stencil::sliding : Stencil::any;
}

AnyKernel stencil_kernel(DType type, Stencil stencil, bool vectors) {
  const size_t index = static_cast<size_t>(stencil) * 2 + vectors;
  return ops::float_kernel(type, kernels::treadle_stencil_f32[index], kernels::treadle_stencil_f16[index],
                           kernels::treadle_stencil_bf16[index]);
}

Strides strides_of(const Tensor& pixels) {
  const auto at = [&](int64_t axis) { return static_cast<uint32_t>(pixels.stride(axis)); };
  return {at(0), at(1), at(2), at(3)};
}

/// With `products`, adds those up in place of reading the image.
void record_stencil(const ops::Call& call, const Problem& problem, const Tensor& products) {
  const Filter& filter = problem.filter;
  const DType type = problem.out.type();
  const int64_t channels = filter.groups * filter.outputs;
  // A GPU's neighbouring threads follow the output's memory. A CPU's are the lanes of a vector of channels.
  const bool on_cpu = call.device().features.has(Feature::cpu);
  const bool planar = !on_cpu && !problem.out.is_dense() && problem.out.permuted(channels_first()).is_dense();
  const bool depthwise = filter.inputs == 1 && filter.outputs == 1;
  const bool vectors = !on_cpu && !planar && (depthwise ? channels : filter.outputs) % channel_vector == 0;
  const size_t alignment = vectors ? channel_vector * size_of(type) : 1;
  const Dims to_memory = planar ? channels_first() : Dims{0, 1, 2, 3},
             to_pixels = planar ? Dims{0, 2, 3, 1} : to_memory;
  const auto dense = [&](const Tensor& pixels) {
    return pixels ? call.dense(pixels.permuted(to_memory), alignment).permuted(to_pixels) : pixels;
  };

  const Stencil stencil = stencil_for(problem);
  const auto [rows, columns] = footprint(stencil);
  const uint32_t team = on_cpu ? channel_team : 1;
  using ops::Divider;
  StencilPlan plan{.y = for_kernels(problem.geometry.y),
                   .x = for_kernels(problem.geometry.x),
                   .channel_parts = Divider::by(parts(channels, vectors ? channel_vector : team)),
                   .x_parts = Divider::by(parts(problem.geometry.x.output, columns)),
                   .y_parts = Divider::by(parts(problem.geometry.y.output, rows)),
                   .planar = planar,
                   .channels = static_cast<uint32_t>(channels),
                   .group_inputs = static_cast<uint32_t>(filter.inputs),
                   .group_outputs = Divider::by(filter.outputs),
                   .y_stride = Divider::by(problem.geometry.y.stride),
                   .x_stride = Divider::by(problem.geometry.x.stride),
                   .activation = problem.activation,
                   .residual_first = problem.residual_first};
  plan.parts = problem.geometry.batch * plan.channel_parts.divisor * plan.x_parts.divisor * plan.y_parts.divisor;
  call.limit("threads", uint64_t{plan.parts} * team, UINT32_MAX - 1024);
  write_result(call, problem, to_memory, alignment, [&](const Tensor& target) {
    // A kernel may read its first element in place of the padding.
    const Tensor x =
        products || problem.x.size() == 0 ? call.scratch(type, {1, 1, 1, channel_vector}) : dense(problem.x);
    plan.input = strides_of(x), plan.output = strides_of(target.permuted(to_pixels));
    call.commands().launch(stencil_kernel(type, stencil, vectors), uint64_t{plan.parts} * team, plan, x.elements(),
                           problem.weights.elements(), products.elements(), target.elements(),
                           call.dense(problem.bias, alignment).elements(), dense(problem.residual).elements());
  });
}

}  // namespace

void record_direct(const ops::Call& call, const Problem& problem) { record_stencil(call, problem, {}); }

void record_transposed(const ops::Call& call, const Gemm& gemm, const Problem& problem,
                       std::optional<GemmVariant> forced) {
  const Filter& filter = problem.filter;
  const int64_t batch = problem.geometry.batch, pixels = problem.x.extent(1) * problem.x.extent(2);
  const int64_t columns = filter.taps() * filter.outputs, each = pixels * filter.groups * columns;
  call.limit("products of an image's pixels and the taps", each, UINT32_MAX);
  // Images go through 256 MB of products at a time, unless one's results could land on another's inputs.
  // A CPU's stay in its second-level caches, with 1 MB for each core.
  const int64_t room =
      call.device().features.has(Feature::cpu) ? int64_t{call.device().limits.compute_units} << 18 : 1 << 26;
  const int64_t step = problem.writes_apart() ? std::clamp<int64_t>(room / each, 1, batch) : batch;
  call.limit("products of the pixels and the taps", step * each, UINT32_MAX);
  const Tensor memory = call.scratch(DType::f32, {step, pixels, filter.groups, columns});
  for (int64_t first = 0; first < batch; first += step) {
    Problem part = problem;
    const int64_t count = part.geometry.batch = std::min(step, batch - first);
    for (Tensor* tensor : {&part.x, &part.out, &part.residual})
      if (*tensor) *tensor = tensor->slice(0, first, count);
    const Dims grouped{count, pixels, filter.groups, filter.inputs};
    Tensor x = part.x.try_reshaped(grouped);
    if (!x) x = call.dense(part.x).reshaped(grouped);
    const Tensor products = memory.slice(0, 0, count);
    gemm.matmul(call.commands(), {.variant = forced}, x.transposed(1, 2), problem.weights.transposed(),
                products.transposed(1, 2));
    record_stencil(call, part, products);
  }
}

}  // namespace treadle::conv
