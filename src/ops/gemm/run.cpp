// Records a job in one pass, or in two where its sums must pass through memory.
#include <algorithm>

#include "gemm_finish.treadle.hpp"
#include "ops/gemm/choice.hpp"
#include "ops/gemm/decoding.hpp"
#include "ops/gemm/launch.hpp"
#include "ops/gemm/vulkan.hpp"

namespace treadle::gemm {
namespace {

/// A stretch of K is whole slices of every kernel, and keeps each row's alignment.
constexpr uint32_t stretch_unit = 64;

void launch_library(const ops::Call& call, const Job& job, GemmVariant variant) {
  if (variant.method == GemmMethod::wgmma_small) return launch_small(call, job, variant);
  if (variant.method == GemmMethod::wgmma_decoding) return launch_decoding(call, job, variant);
  if (variant.method == GemmMethod::thin) return launch_thin(call, job, variant);
  if (variant.method == GemmMethod::cpu_panels) return launch_panels(call, job);
  if (is_library_tile(job, variant)) return launch_cooperative(call, job, variant);
  variant.splits = 1;
  launch_tiles(call, job, variant, tile_kernels(call, job), [&](Arguments& arguments, size_t index) {
    arguments.set(index, static_cast<uint32_t>(job.activation));
  });
}

/// Turns a single product into a batch of `count` stretches of K, each `depth` long, from `first` on.
void cut(Job& job, uint32_t first, uint32_t depth, uint32_t count) {
  const auto narrow = [&](AnyBuffer& buffer, Layout& layout) {
    const uint64_t step = layout.k_major ? 1 : layout.stride;
    (layout.k_major ? layout.columns : layout.rows) = depth;
    buffer = place("operand", buffer, job.input,
                   {.offset = first * step, .stride = layout.stride, .batch_stride = depth * step}, count, layout);
  };
  job.plan.windows.first_k = first, job.plan.windows.batch_k = depth;
  if (!job.plan.windows.present()) narrow(job.lhs, job.plan.lhs);
  if (!job.in_panels) narrow(job.rhs, job.plan.rhs);
  job.plan.k = depth;
  job.plan.batch = count;
}

/// Leaves the bare sums of `count` stretches of `depth` in scratch memory, and then finishes them.
void run_through_sums(const ops::Call& call, const Job& job, GemmVariant variant, Launch launch, uint32_t depth,
                      uint32_t count) {
  const Plan& plan = job.plan;
  const uint64_t stride = parts(plan.n, 4) * 4;
  const AnyBuffer sums = call.scratch(DType::f32, {plan.batch, count, plan.m, stride}).elements();
  const auto launch_into = [&](Job part, uint32_t first) {
    part.output = DType::f32, part.activation = Activation::none;
    part.plan.alpha = 1, part.plan.beta = 0;
    part.bias = part.residual = {}, part.plan.bias = part.plan.residual = {};
    part.plan.product = {.rows = plan.m, .columns = plan.n};
    part.product = place("sums", sums, DType::f32, {.offset = first * stride * plan.m, .stride = stride},
                         part.plan.batch, part.plan.product);
    launch(call, part, variant);
  };
  if (count == 1) launch_into(job, 0);
  // The whole stretches are one batch, and what is left of K another.
  for (uint32_t done = 0; count > 1 && done < count;) {
    const uint32_t left = plan.k - done * depth, whole = std::max(left / depth, 1U);
    Job part = job;
    cut(part, done * depth, std::min(depth, left), whole);
    launch_into(part, std::exchange(done, done + whole));
  }

  Results results = results_of(job);
  Layout layout{.rows = plan.m, .columns = plan.n};
  place("sums", sums, DType::f32, {.stride = stride}, plan.batch * count, layout);
  // The second half of a gated row may start at any column.
  if (job.gated && plan.product.columns % 4 != 0)
    layout.alignment = results.bias.alignment = results.residual.alignment = 1;
  const uint64_t team = call.device().features.has(Feature::cpu) ? 16 : 1;
  const uint64_t threads = plan.m * parts(plan.product.columns, 4 * team) * team;
  call.limit("results", threads * 4, uint64_t{1} << 33);
  call.commands().launch(AnyKernel(kernels::treadle_gemm_finish[float_index(job.output)]), {threads, plan.batch},
                         results, layout, count, sums, job.product, job.bias, job.residual);
}

}  // namespace

GemmVariant run(const ops::Call& call, Job job, std::optional<GemmVariant> forced) {
  const GemmVariant variant =
      choose_for_library(call.device(), call.deterministic() ? Mode::deterministic : Mode::fast, job, forced);
  if (job.product.empty()) return variant;
  if (job.in_panels && !decodes_weights(job, variant)) unpack(call, job);
  run_with(call, job, variant, launch_library);
  return variant;
}

void run_with(const ops::Call& call, const Job& job, GemmVariant variant, Launch launch) {
  const bool on_panels = variant.method == GemmMethod::cpu_panels;
  const uint32_t splits = splits_in_clusters(variant) || job.plan.batch > 1 ? 1 : variant.splits;
  const uint32_t depth = std::max<uint64_t>(parts(parts(job.plan.k, splits), stretch_unit), 1) * stretch_unit;
  const uint32_t count = std::max<uint64_t>(parts(job.plan.k, depth), 1);
  if (count > 1 || job.gated || (on_panels && job.output != DType::f32))
    run_through_sums(call, job, variant, launch, depth, count);
  else
    launch(call, job, variant);
}

}  // namespace treadle::gemm
