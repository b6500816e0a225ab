#include "ops/gemm/vulkan.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "gemm_cooperative.treadle.hpp"
#include "ops/gemm/choice.hpp"
#include "ops/gemm/launch.hpp"
#include "ops/gemm/repack.hpp"
#include "ops/gemm/variants.hpp"

namespace treadle::gemm {
namespace {

constexpr GemmVariant large_tile{GemmMethod::cooperative_matrix, 128, 128},
    small_tile{GemmMethod::cooperative_matrix, 64, 64};

bool has_tile(const GemmVariant& variant, const GemmVariant& tile) {
  return GemmVariant{variant.method, variant.tile_m, variant.tile_n} == tile;
}

bool offers(const DeviceInfo& device, DType input, const GemmVariant& tile) {
  return std::ranges::contains(tile_variants(device, input), tile);
}

/// Whether the flat tile reads operands as they lie though they are not aligned. That halves its speed, which costs
/// less than a copy of long rows of weights that it reads once or twice.
bool reads_skewed(const Job& job) {
  const Layout &lhs = job.plan.lhs, &rhs = job.plan.rhs;
  return !job.in_panels && rhs.alignment < 16 && job.plan.m <= 2 * flat_tile_m && job.plan.k >= 512 &&
         std::max(lhs.rows * lhs.stride, rhs.rows * rhs.stride) <= std::numeric_limits<int32_t>::max();
}

AnyKernel cooperative_kernel(const Job& job, bool flat, bool skewed) {
  if (skewed && job.input == DType::f16) return kernels::treadle_gemm_skewed_f16;
  if (skewed) return kernels::treadle_gemm_skewed_bf16;
  if (job.format == WeightFormat::q8_0) return kernels::treadle_gemm_decoding_q8[!flat];
  if (job.format == WeightFormat::q4_0) return kernels::treadle_gemm_decoding_q4[!flat];
  if (job.input == DType::f16) return kernels::treadle_gemm_oblong_f16[!flat];
  return kernels::treadle_gemm_oblong_bf16[!flat];
}

}  // namespace

Grid prepare_cooperative(Commands& commands, Job& job) {
  // The kernel counts pieces of eight elements in 32 bits.
  repack(commands, job, uint64_t{8} << 32);
  return group_per_tile(commands, job);
}

Grid prepare_cooperative2(Commands& commands, Job& job) {
  // The driver counts a tensor's bytes in 32 bits.
  repack(commands, job, uint64_t{1} << 31);
  return group_per_tile(commands, job);
}

// They take less workgroup memory than the large tile.
bool has_oblong_tiles(const DeviceInfo& device, DType input) {
  return device.features.has(Feature::vulkan) && offers(device, input, large_tile);
}

std::optional<GemmVariant> choose_cooperative(const DeviceInfo& device, const Job& job) {
  const Plan& plan = job.plan;
  // The thin kernel is quicker for one row, and for up to four with weights that a tile must decode.
  const uint32_t thin_rows = job.in_panels ? 4 : 1;
  if (!has_oblong_tiles(device, job.input) || plan.m <= thin_rows || plan.n <= 4) return {};
  if (job.in_panels && job.input != DType::f16) return {};
  // The oblong tiles would need a transposed copy of the left operand.
  if (!plan.lhs.k_major && plan.m > 2 * flat_tile_m) return {};
  const uint64_t units = device.limits.compute_units;
  // A tile's time follows its rows plus columns, and decoding adds half to a column's.
  const auto cost = [&](const GemmVariant& id) {
    return parts(tiles_of(plan, id), units) * (2 * id.tile_m + (job.in_panels ? 3 : 2) * id.tile_n);
  };
  // A larger tile leaves more of the device to other work, so a smaller one must save a tenth.
  // The flat tile's slices are twice as deep as the others', which a short K leaves empty.
  const bool shallow = !job.in_panels && plan.k <= flat_steps * flat_tile_m;
  GemmVariant best = large_tile;
  for (const GemmVariant& id : {tall_tile, small_tile, flat_tile})
    if ((id == flat_tile ? !shallow : !job.in_panels) && cost(id) * 10 <= cost(best) * 9) best = id;
  if (plan.m <= (shallow ? 1 : 2) * flat_tile_m) best = flat_tile;
  // The pass that adds up stretches of K takes as long as a dozen slices, so only a long K is cut.
  if (plan.batch == 1 && plan.k >= (best == flat_tile ? 4096 : 2048))
    best.splits = std::bit_floor(std::clamp<uint64_t>(units / tiles_of(plan, best), 1, plan.k / 512));
  return best;
}

bool is_library_tile(const Job& job, const GemmVariant& variant) {
  return has_tile(variant, flat_tile) || has_tile(variant, tall_tile) || decodes_weights(job, variant);
}

void launch_cooperative(const ops::Call& call, Job job, GemmVariant variant) {
  Plan& plan = job.plan;
  set_tiles(call, plan, variant.tile_m, variant.tile_n);
  if (job.in_panels || !plan.lhs.k_major) align_along_k(call, job.input, plan.batch, job.lhs, plan.lhs);
  if (job.in_panels) call.limit("elements of the rows", plan.lhs.rows * plan.lhs.stride, uint64_t{8} << 32);
  const bool flat = has_tile(variant, flat_tile), skewed = flat && reads_skewed(job);
  const Grid groups = (job.in_panels || skewed ? group_per_tile : prepare_cooperative)(call.commands(), job);
  call.commands().dispatch(cooperative_kernel(job, flat, skewed), groups, plan, job.lhs, job.rhs, job.scales,
                           job.product, job.bias, job.residual, static_cast<uint32_t>(job.activation),
                           uint32_t{job.output == DType::f32});
}

}  // namespace treadle::gemm
