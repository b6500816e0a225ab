// Records the kernels for special shapes: thin products, small ones on Hopper, and packed weights on a CPU.
#include <algorithm>
#include <bit>
#include <limits>

#include "gemm_panels.treadle.hpp"
#include "gemm_small.treadle.hpp"
#include "gemm_thin.treadle.hpp"
#include "ops/gemm/choice.hpp"
#include "ops/gemm/cuda.hpp"
#include "ops/gemm/launch.hpp"
#include "ops/gemm/repack.hpp"

namespace treadle::gemm {

void launch_thin(const ops::Call& call, Job job, GemmVariant variant) {
  Plan& plan = job.plan;
  const bool swaps = thin_swaps(job);
  if (swaps) std::swap(job.lhs, job.rhs), std::swap(plan.lhs, plan.rhs), std::swap(plan.m, plan.n);
  // The few rows are worth copying, and the many columns are not.
  const size_t vector_bytes = plan.rhs.k_major ? 16 : gpu_panel * size_of(job.input);
  const bool vectors = job.in_panels || plan.rhs.alignment >= vector_bytes;
  if (vectors || !plan.lhs.k_major) align_along_k(call, job.input, plan.batch, job.lhs, plan.lhs);
  const ThinPlan thin{.lhs = plan.lhs,
                      .rhs = plan.rhs,
                      .results = results_of(job),
                      .m = plan.m,
                      .n = plan.n,
                      .k = plan.k,
                      .pieces = vectors ? plan.k / thin_piece : 0,
                      .along_bits = static_cast<uint32_t>(std::countr_zero(gpu_panel * thin_threads / variant.tile_n)),
                      .row_blocks = static_cast<uint32_t>(parts(plan.m, variant.tile_m)),
                      .swapped = swaps,
                      // As many as a multiprocessor's 2048 threads hold.
                      .early_groups = call.device().limits.compute_units * (2048 / thin_threads),
                      .settled = call.commands().is_settled(job.rhs) && call.commands().is_settled(job.scales)};
  const uint64_t tiles = thin.row_blocks * parts(plan.n, variant.tile_n);
  call.limit("tiles", tiles, std::numeric_limits<int32_t>::max());
  const std::array tables{&kernels::treadle_gemm_thin_f32, &kernels::treadle_gemm_thin_f16,
                          &kernels::treadle_gemm_thin_bf16};
  const size_t columns = job.in_panels ? 1 + static_cast<size_t>(job.format) : plan.rhs.k_major;
  const AnyKernel kernel = (*tables[float_index(job.input)])[columns * 2 + (variant.tile_m > 1)];
  call.commands().dispatch(kernel, {tiles, plan.batch}, thin, job.lhs, job.rhs, job.scales, job.product, job.bias,
                           job.residual);
}

void launch_small(const ops::Call& call, Job job, GemmVariant variant) {
  Plan& plan = job.plan;
  repack(call.commands(), job);
  align_along_k(call, job.input, plan.batch, job.lhs, plan.lhs);
  if (variant.tile_n % 32 != 0) align_along_k(call, job.input, plan.batch, job.rhs, plan.rhs);
  SmallPlan small{
      .results = results_of(job),
      .k = plan.k,
      .tile_n = variant.tile_n,
      .tiles_m = static_cast<uint32_t>(parts(plan.m, variant.tile_m)),
      .lhs_box = std::min<uint32_t>(variant.tile_m, parts(plan.m, 8) * 8),
      .depth = static_cast<uint32_t>(parts(parts(plan.k, variant.splits), 64) * 64),
      // 128 KB for each multiprocessor is a third of the cache.
      .early_slices = 128 * 1024 / stage_bytes(0, variant.tile_n),
      .settled = call.commands().is_settled(job.rhs),
      .rhs_k_major = plan.rhs.k_major,
      .lhs_batched = plan.windows.present() ? static_cast<uint32_t>(plan.lhs.batch_stride) : plan.lhs.batch_stride != 0,
      .rhs_batched = plan.rhs.batch_stride != 0,
      .windows = plan.windows};
  if (plan.k != 0) {
    small.lhs_map = plan.windows.present() ? map_of_windows(job, small.lhs_box)
                                           : map_of(job.lhs, job.input, plan.lhs, plan.batch, small.lhs_box, 64);
    small.rhs_map = operand_map(job.rhs, job, plan.rhs, variant.tile_n);
  }
  // Two groups share a multiprocessor, so that one kernel starts while the last ends; the driver keeps 1 KB for each.
  // Besides its stages the kernel has room to align them, a tile of sums, and two barriers for each stage.
  const uint32_t room = call.device().limits.shared_bytes / 2 - 1024;
  const uint32_t fixed = 1024 + small_tile_m * small_sums_stride(variant.tile_n) * sizeof(float);
  const uint32_t each = stage_bytes(small.lhs_box, variant.tile_n) + 16;
  small.stages = std::clamp(small.depth / 64, 1U, (room - fixed) / each);
  const uint64_t groups = small.tiles_m * parts(plan.n, variant.tile_n) * variant.splits;
  call.limit("tiles", groups, std::numeric_limits<int32_t>::max());
  const auto& table = job.input == DType::f16 ? kernels::treadle_gemm_small_f16 : kernels::treadle_gemm_small_bf16;
  const AnyKernel kernel = table[std::countr_zero(variant.splits)];
  Arguments arguments(kernel, small, job.product, job.bias, job.residual);
  call.commands().dispatch(arguments.uses(job.lhs, false).uses(job.rhs, false),
                           Grid(groups, plan.batch).with_shared(fixed + small.stages * each));
}

void launch_panels(const ops::Call& call, const Job& job) {
  const Plan& plan = job.plan;
  const bool wide = job.input == DType::f32;
  const Tensor copy = wide ? Tensor() : widened(call, job);
  const AnyBuffer lhs = wide ? job.lhs : copy.elements();
  // Waking a core takes as long as a block takes over 2^14 weights, and reading those from memory as six blocks do.
  const uint64_t height = parts(plan.m, panel_block_rows), panels = parts(plan.n, cpu_panel);
  const uint64_t cores = call.device().limits.compute_units, worth = (height + 6) * panels * cpu_panel * plan.k >> 14;
  // Tasks come up to four to a core, in case one is held up, if each is worth 12 wakings and its weights meet 4 blocks.
  const uint64_t each = std::min(worth / 12, height * panels / std::min<uint64_t>(height, 4)) / cores;
  const uint64_t groups =
      std::clamp<uint64_t>(worth, 1, std::min(height * panels, cores * std::clamp<uint64_t>(each, 1, 4)));
  const size_t weights =
      job.format == WeightFormat::plain ? float_index(job.input) : 2 + static_cast<size_t>(job.format);
  call.commands().dispatch(AnyKernel(kernels::treadle_gemm_panels[weights]), {groups, plan.batch},
                           PanelPlan{results_of(job), wide ? plan.lhs.stride : copy.extent(1), plan.lhs.batch_stride,
                                     plan.k, plan.windows, call.deterministic()},
                           lhs, job.rhs, job.scales, job.product, job.bias, job.residual);
}

}  // namespace treadle::gemm
