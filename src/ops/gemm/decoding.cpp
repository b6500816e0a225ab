#include "ops/gemm/decoding.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "gemm_decoding.treadle.hpp"
#include "ops/gemm/cuda.hpp"
#include "ops/gemm/kernels/decoding_plan.hpp"
#include "ops/gemm/repack.hpp"

namespace treadle::gemm {
namespace {

uint64_t groups_of(const Plan& plan, const GemmVariant& way) {
  return parts(plan.m, way.tile_m) * parts(plan.n, way.tile_n) * way.splits;
}

/// The time of the busiest multiprocessor.
uint64_t cycles(const DeviceInfo& device, const Plan& plan, const GemmVariant& way) {
  const uint64_t groups = parts(groups_of(plan, way), device.limits.compute_units);
  const uint64_t slice = std::max(4 * way.tile_m, 200U) + (groups == 1 ? 100 : 0);
  return groups * (parts(plan.k, 64 * way.splits) * slice + 16 * way.tile_m) + (way.splits > 1 ? 200 * way.splits : 0);
}

}  // namespace

std::vector<GemmVariant> decoding_variants(const DeviceInfo& device, const Job& job) {
  std::vector<GemmVariant> found;
  if (job.in_panels && job.plan.k != 0 && job.input != DType::f32 && device.features.has(Feature::sm_90a))
    for (uint32_t splits : {1, 2, 4, 8})
      for (uint32_t height : {16U, 32U, 64U, 96U, decoding_max_tile_m})
        found.push_back({GemmMethod::wgmma_decoding, height, decoding_tile_n, splits});
  return found;
}

std::optional<GemmVariant> choose_decoding(const DeviceInfo& device, const Job& job, bool deterministic) {
  std::vector<GemmVariant> ways = decoding_variants(device, job);
  if (ways.empty()) return {};
  const auto quickest = [&](const Plan& plan) {
    return std::ranges::min(ways, {}, [&](const GemmVariant& way) { return cycles(device, plan, way); });
  };
  Plan plan = job.plan;
  if (deterministic) {
    // The splits set the order of each sum, so any number of rows takes those of the lowest tile.
    plan.m = ways.front().tile_m;
    std::erase_if(ways, [splits = quickest(plan).splits](const GemmVariant& way) { return way.splits != splits; });
  } else if (plan.m <= 4 || plan.m > 1024) {
    return {};
  }
  return quickest(job.plan);
}

void launch_decoding(const ops::Call& call, Job job, GemmVariant variant) {
  Plan& plan = job.plan;
  const uint32_t bits = weight_bits(job.format, job.input);
  align_along_k(call, job.input, 1, job.lhs, plan.lhs);
  plan.tile_m = variant.tile_m, plan.tiles_m = parts(plan.m, variant.tile_m);
  plan.tile_n = variant.tile_n, plan.tiles_n = parts(plan.n, variant.tile_n);
  plan.lhs_box = std::min<uint32_t>(variant.tile_m, parts(plan.m, 8) * 8);
  // The copy engine takes each panel for a row of 16-bit elements.
  const uint64_t length = uint64_t{plan.k} * gpu_panel * bits / 16, groups = groups_of(plan, variant);
  call.limit("elements to each sum", plan.k, uint64_t{1} << 29);
  call.limit("tiles", groups, std::numeric_limits<int32_t>::max());
    const Layout panels{.stride = length,
                        .rows = static_cast<uint32_t>(parts(plan.n, gpu_panel)),
                        .columns = static_cast<uint32_t>(length)};
    plan.lhs_map = map_of(job.lhs, job.input, plan.lhs, 1, plan.lhs_box, 64);
    plan.rhs_map = map_of(job.rhs, job.input, panels, 1, variant.tile_n / gpu_panel, 64);
  // Two groups share a multiprocessor, and the driver keeps 1 KB for each. The kernel has room to align its stages, and
  // two barriers for each. The sums then take the stages' place.
  const uint32_t slices = parts(plan.k, 64 * variant.splits), room = call.device().limits.shared_bytes / 2 - 1024;
  const uint32_t each = decoding_stage_bytes(variant.tile_m, bits) + decoding_scales_bytes;
  plan.stages = std::min(slices, (room - 1024) / (each + 16));
  const uint32_t sums = variant.tile_m * decoding_sums_stride * sizeof(float);
  const uint32_t bytes = 1024 + plan.stages * 16 + std::max(plan.stages * each, sums);

  const auto& table = job.input == DType::f16 ? kernels::treadle_gemm_decoding_f16 : kernels::treadle_gemm_decoding_bf16;
  const AnyKernel kernel = table[(bits == 4) * 4 + std::countr_zero(variant.splits)];
  const bool settled = call.commands().is_settled(job.rhs) && call.commands().is_settled(job.scales);
  Arguments arguments(kernel, plan, job.scales, job.product, job.bias, job.residual, static_cast<uint32_t>(job.activation),
                      uint32_t{job.output == DType::f32}, slices * 64, uint32_t{settled});
  call.commands().dispatch(arguments.uses(job.lhs, false).uses(job.rhs, false), Grid(groups).with_shared(bytes));
}

}  // namespace treadle::gemm
