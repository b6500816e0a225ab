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

uint64_t groups_of(uint32_t rows, uint32_t columns, const GemmVariant& way) {
  return parts(rows, way.tile_m) * parts(columns, way.tile_n) * way.splits;
}

/// The time of the busiest multiprocessor.
uint64_t cycles(const DeviceInfo& device, const Job& job, uint32_t rows, const GemmVariant& way) {
  const uint64_t groups = parts(groups_of(rows, job.plan.n, way), device.limits.compute_units);
  // A slice takes 4 cycles a row on the tensor cores, 200 to decode, and one for each 48 bytes from the cache. A group
  // that is alone also waits for each step in turn.
  const uint32_t bytes = decoding_stage_bytes(std::min(rows, way.tile_m), weight_bits(job.format, job.input));
  const uint64_t slice = std::max({4 * way.tile_m, 200U, bytes / 48}) + (groups == 1 ? 100 : 0);
  // A group takes 1000 to start, and 24 for each row that it finishes. A cluster's exchange takes 200 for each group.
  const uint64_t ends = 1000 + 24 * way.tile_m / way.splits + (way.splits > 1 ? 200 * way.splits : 0);
  return groups * (parts(job.plan.k, 64 * way.splits) * slice + ends);
}

/// Whether the thin kernel is quicker, or else decoding the weights once into memory.
bool has_quicker_way(const Plan& plan) {
  const uint64_t weights = uint64_t{plan.n} * plan.k;
  // The thin kernel starts 2 µs sooner, in which its passes get through about 2^22 weights.
  if (plan.m <= 4 || weights <= (1 << 22) / parts(plan.m, 4)) return true;
  // Plain tiles are a fifth quicker. That repays the copy past 1,536 rows, and its launch past 2^31 multiplications.
  return plan.m > 1536 && uint64_t{plan.n} * std::max(plan.k, 1024U) > (1U << 31) / plan.m;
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
  if (ways.empty() || (!deterministic && has_quicker_way(job.plan))) return {};
  const auto quickest = [&](uint32_t rows) {
    return std::ranges::min(ways, {}, [&](const GemmVariant& way) { return cycles(device, job, rows, way); });
  };
  // The splits set the order of each sum, so any number of rows must then take those of the lowest tile.
  if (deterministic)
    std::erase_if(
        ways, [splits = quickest(ways.front().tile_m).splits](const GemmVariant& way) { return way.splits != splits; });
  return quickest(job.plan.m);
}

void launch_decoding(const ops::Call& call, Job job, GemmVariant variant) {
  Plan& plan = job.plan;
  const uint32_t bits = weight_bits(job.format, job.input);
  align_along_k(call, job.input, 1, job.lhs, plan.lhs);
  plan.tile_m = variant.tile_m, plan.tiles_m = parts(plan.m, variant.tile_m);
  plan.tile_n = variant.tile_n, plan.tiles_n = parts(plan.n, variant.tile_n);
  plan.lhs_box = std::min<uint32_t>(variant.tile_m, parts(plan.m, 8) * 8);
  // The copy engine takes each panel for a row of 16-bit elements.
  const uint64_t length = uint64_t{plan.k} * gpu_panel * bits / 16, groups = groups_of(plan.m, plan.n, variant);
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

  const auto& table =
      job.input == DType::f16 ? kernels::treadle_gemm_decoding_f16 : kernels::treadle_gemm_decoding_bf16;
  const AnyKernel kernel = table[(bits == 4) * 4 + std::countr_zero(variant.splits)];
  const bool settled = call.commands().is_settled(job.rhs) && call.commands().is_settled(job.scales);
  Arguments arguments(kernel, plan, job.scales, job.product, job.bias, job.residual,
                      static_cast<uint32_t>(job.activation), uint32_t{job.output == DType::f32}, slices * 64,
                      uint32_t{settled});
  call.commands().dispatch(arguments.uses(job.lhs, false).uses(job.rhs, false), Grid(groups).with_shared(bytes));
}

}  // namespace treadle::gemm
