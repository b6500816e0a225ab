#include "ops/gemm/choice.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "ops/gemm/decoding.hpp"
#include "ops/gemm/kernels/plans.hpp"
#include "ops/gemm/variants.hpp"
#include "ops/gemm/vulkan.hpp"

namespace treadle::gemm {
namespace {

using enum GemmMethod;

constexpr GemmVariant panels{cpu_panels, panel_block_rows, cpu_panel};

bool has_thin(const DeviceInfo& device) { return !device.features.has(Feature::cpu); }

bool has_small(const DeviceInfo& device, DType input, DType output) {
  return device.features.has(Feature::sm_90a) && input != DType::f32 && output == input;
}

std::vector<GemmVariant> small_variants() {
  std::vector<GemmVariant> found;
  for (auto [height, splits] : {std::pair{64U, 1U}, {64, 2}, {64, 4}, {64, 8}, {32, 1}})
    for (uint32_t width = 16; width <= small_max_tile_n; width += 16)
      found.push_back({wgmma_small, height, width, splits});
  return found;
}

/// Splits where the groups are too few to fill the device and each stretch is worth the pass that adds them up.
uint32_t splits_for(const Plan& plan, uint64_t groups, uint64_t wanted, uint32_t least_depth) {
  const uint64_t splits = std::min<uint64_t>(wanted / std::max<uint64_t>(groups, 1), plan.k / least_depth);
  return plan.batch == 1 && plan.k >= 4 * least_depth ? std::bit_floor(std::max<uint64_t>(splits, 1)) : 1;
}

/// If `deterministic`, the width and so the order of each sum depend on the weights alone.
GemmVariant choose_thin(const DeviceInfo& device, const Job& job, bool deterministic) {
  const Plan& plan = job.plan;
  const bool swaps = thin_swaps(job), k_major = (swaps ? plan.lhs : plan.rhs).k_major != 0;
  const uint32_t m = swaps ? plan.n : plan.m, n = swaps ? plan.m : plan.n, tile_m = m == 1 ? 1 : 4;
  const uint64_t stacked = deterministic ? 1 : parts(m, tile_m) * plan.batch, units = device.limits.compute_units;
  const uint64_t pieces = parts(plan.k, thin_piece);
  const uint32_t unroll = thin_unroll(weight_bits(job.format, job.input), deterministic ? 1 : tile_m);
  // Neighbouring threads must cover whole sectors of memory: 128 bytes along K, or 32 across it.
  uint32_t along = 8;
  const auto groups = [&] { return parts(n, gpu_panel * thin_threads / along) * stacked; };
  // More threads share each sum until every multiprocessor has a group, and then until either all of a thread's reads
  // are in flight at once or there are groups for two waves of four. On Vulkan a group of four rows takes 2 µs to
  // start and end, so one wave is enough.
  const uint64_t enough = device.features.has(Feature::vulkan) && tile_m > 1 && !deterministic ? units : 8 * units;
  while (along < (k_major ? thin_threads : thin_threads / 4) && along < pieces &&
         (groups() < units || (uint64_t{along} * unroll < pieces && (groups() < enough || (k_major && along < 32)))))
    along *= 2;
  const bool whole = deterministic || job.in_panels;
  return {thin, tile_m, gpu_panel * thin_threads / along,
          whole ? 1 : splits_for(plan, groups(), 2 * units, along * unroll * thin_piece)};
}

/// The quickest way to give each multiprocessor at most one group, if there is one.
std::optional<GemmVariant> choose_small(const DeviceInfo& device, const Plan& plan, bool deterministic) {
  const auto groups = [&](const GemmVariant& way) { return tiles_of(plan, way) * way.splits; };
  const uint32_t step = plan.rhs.k_major ? 16 : 32, units = device.limits.compute_units;
  std::optional<GemmVariant> best;
  uint64_t least = std::numeric_limits<uint64_t>::max();
  for (const GemmVariant& way : small_variants()) {
    // Where K must stay whole, lower tiles are what spreads the reading.
    if ((deterministic ? way.splits > 1 : way.tile_m < small_tile_m) || way.tile_n % step != 0 || groups(way) > units)
      continue;
    // In cycles: a multiprocessor takes in a row of a slice in two, a slice's four products need at least 130, the
    // epilogue 8 for each column, and a cluster's exchange 200 for each of its groups.
    const uint64_t slice = std::max(2 * (std::min(plan.m, way.tile_m) + way.tile_n), 130U);
    const uint64_t cycles = parts(plan.k, uint64_t{64} * way.splits) * slice + 8 * way.tile_n / way.splits +
                            (way.splits > 1 ? 200 * way.splits : 0);
    if (cycles < least) least = cycles, best = way;
  }
  if (!best || best->splits > 1 || deterministic || plan.k < 512) return best;
  // Where the slices do not all fit in a group's half of the memory, a second group has more of them on their way.
  // A wider tile then leaves some halves free for the next kernel to start in.
  best->splits = 2;
  if (2 * groups(*best) > 3 * units) best->tile_n = std::min(best->tile_n + step, small_max_tile_n);
  return best;
}

GemmVariant choose_tiles(const DeviceInfo& device, const Job& job, bool deterministic) {
  const Plan& plan = job.plan;
  GemmVariant variant = choose(device, job.input, plan).id;
  if (deterministic) return variant;
  const uint64_t tiles = parts(plan.m, variant.tile_m) * parts(plan.n, variant.tile_n),
                 units = device.limits.compute_units;
  // One group keeps a core or a Hopper multiprocessor busy. Other kernels wait for each slice, and need four.
  const bool alone = variant.method == wgmma || variant.method == cpu_tiles;
  // A core's stretch repays the second pass from 2^18 multiplications, unless the product is thin.
  uint32_t least = alone ? 1024 : 256;
  if (variant.method == cpu_tiles && std::min(plan.m, plan.n) > 16)
    least = std::clamp((1U << 18) / ((std::min(plan.m, variant.tile_m) + 10) * std::min(plan.n, variant.tile_n)), 128U,
                       least);
  // A few tiles of plain arithmetic take 3 µs for each 64 of K, which is what the second pass takes.
  if (variant.method == portable && device.features.has(Feature::cuda) && 4 * tiles <= units) least = 64;
  // With one row of tiles those others wait for memory itself, and need eight.
  variant.splits = splits_for(plan, tiles, units * (alone ? 1 : plan.m <= variant.tile_m ? 8 : 4), least);
  // Where each multiprocessor has a tile already, the sums must not outweigh the operands.
  if (tiles >= units && uint64_t{plan.m} * plan.n * variant.splits * sizeof(float) >
                            (uint64_t{plan.m} + plan.n) * plan.k * size_of(job.input))
    variant.splits = 1;
  return variant;
}

void check_forced(const DeviceInfo& device, const Job& job, const GemmVariant& forced) {
  const bool only_panels = job.in_panels && device.features.has(Feature::cpu);
  auto offered =
      only_panels ? std::vector{panels} : library_variants(device, job.input, job.gated ? DType::f32 : job.output);
  offered.append_range(decoding_variants(device, job));
  GemmVariant whole = forced;
  // Panels are read whole, and a cluster's size is its kernel's.
  if (forced.splits != 0 && !splits_in_clusters(forced) && !(job.in_panels && forced.method >= thin)) whole.splits = 1;
  if (!std::ranges::contains(offered, whole)) refuse_variant(device, job.input, forced, offered);
}

}  // namespace

std::vector<GemmVariant> library_variants(const DeviceInfo& device, DType input, DType output) {
  std::vector<GemmVariant> found = tile_variants(device, input);
  if (has_small(device, input, output)) found.append_range(small_variants());
  if (has_oblong_tiles(device, input)) found.insert(found.end(), {flat_tile, tall_tile});
  if (has_thin(device))
    for (uint32_t rows : {1, 4})
      for (uint32_t width = gpu_panel; width <= 128; width *= 2) found.push_back({thin, rows, width});
  return found;
}

bool decodes_weights(const Job& job, const GemmVariant& variant) {
  if (!job.in_panels) return false;
  if (variant.method != cooperative_matrix)
    return variant.method == thin || variant.method == cpu_panels || variant.method == wgmma_decoding;
  // Each row of tiles decodes the weights again, so past sixteen of them a decoded copy is quicker.
  return job.input == DType::f16 &&
         (variant.tile_m == flat_tile_m || (variant.tile_n == 128 && job.plan.m <= 16 * variant.tile_m));
}

GemmVariant choose_for_library(const DeviceInfo& device, Mode mode, const Job& job, std::optional<GemmVariant> forced) {
  if (forced) return check_forced(device, job, *forced), *forced;
  const Plan& plan = job.plan;
  const bool deterministic = mode == Mode::deterministic;
  if (job.in_panels && !has_thin(device)) return panels;
  if (const auto decoding = choose_decoding(device, job, deterministic)) return *decoding;
  if (const auto special = deterministic ? std::nullopt : choose_cooperative(device, job)) return *special;
  // Decoding weights into memory and reading them again costs as much as six passes of the thin kernel.
  if (job.in_panels && (deterministic || plan.m <= 24)) return choose_thin(device, job, deterministic);
  const GemmVariant tiles = choose_tiles(device, job, deterministic);
  // Plain arithmetic keeps up with memory for four rows, and still beats a mostly empty tile at sixteen.
  if (has_thin(device) && !deterministic && !plan.windows.present() &&
      std::min(plan.m, plan.n) <= (tiles.method == portable ? 16 : 4) && !job.in_panels)
    return choose_thin(device, job, false);
  // A second pass is worth its time where it allows over twice as many groups to a tile as a cluster has.
  if (has_small(device, job.input, job.output) && !job.gated && plan.lhs.k_major && tiles.splits <= 16)
    return choose_small(device, plan, deterministic).value_or(tiles);
  return tiles;
}

}  // namespace treadle::gemm
