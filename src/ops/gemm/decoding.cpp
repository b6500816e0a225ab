#include "ops/gemm/decoding.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "gemm_decoding.treadle.hpp"
#include "ops/gemm/cuda.hpp"
#include "ops/gemm/kernels/decoding_plan.hpp"
#include "ops/gemm/launch.hpp"
#include "ops/gemm/repack.hpp"

namespace treadle::gemm {
namespace {

uint64_t groups_of(uint32_t rows, uint32_t columns, const GemmVariant& way) {
  return parts(rows, way.tile_m) * parts(columns, way.tile_n) * way.splits;
}

/// The cycles that the busiest multiprocessor takes, as measured on an H100.
uint64_t cycles(const DeviceInfo& device, const Plan& plan, uint32_t rows, const GemmVariant& way) {
  // A cluster lies within one part of the device, so each size past two leaves more multiprocessors over.
  const uint64_t all = device.limits.compute_units, units = all - (way.splits > 2 ? all * (way.splits - 1) / 33 : 0);
  const uint64_t groups = parts(groups_of(rows, plan.n, way), units), slices = parts(plan.k, 64 * way.splits);
  // A group starts, finishes its own rows, and in a cluster first sends all of them.
  const uint64_t ends = 4000 + 30 * way.tile_m / way.splits + (way.splits > 1 ? 32 * way.tile_m : 0);
  // Alone it waits for each step of a slice in turn. Two together are held by decoding, or by the tensor cores.
  const uint64_t alone = slices * (450 + 2 * way.tile_m) + ends;
  const uint64_t pair = slices * std::max(800U, 10 * way.tile_m) + ends * 3 / 2;
  return groups / 2 * pair + groups % 2 * alone;
}

/// The same for decoding the weights into memory and then multiplying, if there are tiles enough to fill the device.
std::optional<uint64_t> cycles_through_memory(const DeviceInfo& device, const Plan& plan) {
  const uint64_t units = device.limits.compute_units, tiles = parts(plan.m, 128) * parts(plan.n, 128);
  if (plan.m <= 256 || tiles < units) return {};
  // Memory takes 800 weights a cycle. A tile takes 8 cycles for each step along K, and as long as 256 to store.
  return 6000 + uint64_t{plan.n} * plan.k / 800 + tiles * 8 * (plan.k + 256) / units;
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
  // The thin kernel is quicker for one row.
  if (ways.empty() || (!deterministic && job.plan.m <= 1)) return {};
  const auto quickest = [&](uint32_t rows) {
    return std::ranges::min(ways, {}, [&](const GemmVariant& way) { return cycles(device, job.plan, rows, way); });
  };
  // The splits set the order of each sum, so any number of rows must then take those of the lowest tile.
  if (deterministic)
    std::erase_if(
        ways, [splits = quickest(ways.front().tile_m).splits](const GemmVariant& way) { return way.splits != splits; });
  const GemmVariant best = quickest(job.plan.m);
  const auto other = deterministic ? std::nullopt : cycles_through_memory(device, job.plan);
  if (other && *other < cycles(device, job.plan, job.plan.m, best)) return {};
  return best;
}

void launch_decoding(const ops::Call& call, Job job, GemmVariant variant) {
  Plan& plan = job.plan;
  const uint32_t bits = weight_bits(job.format, job.input);
  align_along_k(call, job.input, 1, job.lhs, plan.lhs);
  set_tiles(call, plan, variant.tile_m, variant.tile_n);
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
