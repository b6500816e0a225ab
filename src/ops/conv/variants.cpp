#include "ops/conv/variants.hpp"

#include <algorithm>
#include <bit>

#include "ops/gemm/choice.hpp"
#include "ops/gemm/kernels/plans.hpp"
#include "ops/gemm/variants.hpp"

namespace treadle::conv {
namespace {

using enum GemmMethod;
using ops::parts;

struct Gathering {
  GemmVariant id;
  Slot slot;
  /// Its throughput when the device is full, relative to the other tiles of its method.
  double speed;
};

/// Best method first. Each tile does what GEMM's of the same size does; one of 64 columns suits a network's first
/// layers.
constexpr Gathering table[] = {
    {{mma_sync, 128, 128}, Slot::mma_sync_large, 1.0},
    {{mma_sync, 128, 64}, Slot::mma_sync_narrow, 0.75},
    {{mma_sync, 64, 64}, Slot::mma_sync_small, 0.53},
    {{cooperative_matrix, 128, 128}, Slot::cooperative_large, 1.0},
    {{cooperative_matrix, 128, 64}, Slot::cooperative_narrow, 0.8},
    {{cooperative_matrix, 64, 64}, Slot::cooperative_small, 0.62},
    {{portable, 128, 128}, Slot::portable_large, 1.0},
    {{portable, 64, 64}, Slot::portable_small, 0.63},
};

/// Those for which the device has GEMM's square tile of the same method and height.
std::vector<Gathering> gathering_variants(const DeviceInfo& device, DType type) {
  const std::vector<GemmVariant> known = gemm::tile_variants(device, type);
  std::vector<Gathering> found;
  for (const Gathering& row : table)
    if (std::ranges::count(known, GemmVariant{row.id.method, row.id.tile_m, row.id.tile_m}) != 0 &&
        (row.slot != Slot::portable_large || type == DType::f32))
      found.push_back(row);
  return found;
}

}  // namespace

bool has_copy_engine(const DeviceInfo& device, DType type) {
  return device.features.has(Feature::sm_90a) && type != DType::f32;
}

bool uses_copy_engine(const GemmVariant& variant) { return variant.method == wgmma || variant.method == wgmma_small; }

std::vector<GemmVariant> product_variants(const DeviceInfo& device, DType type) {
  if (device.features.has(Feature::cpu)) return {{cpu_panels, gemm::panel_block_rows, gemm::cpu_panel}};
  std::vector<GemmVariant> found = gemm::library_variants(device, type, type);
  std::erase_if(found, std::not_fn(uses_copy_engine));
  for (const Gathering& row : gathering_variants(device, type)) found.push_back(row.id);
  return found;
}

GemmVariant choose_gathering(const DeviceInfo& device, const gemm::Job& job, bool deterministic) {
  const gemm::Plan& plan = job.plan;
  const uint64_t units = device.limits.compute_units;
  std::vector<Gathering> rows = gathering_variants(device, job.input);
  std::erase_if(rows, [best = rows.front().id.method](const Gathering& row) { return row.id.method != best; });
  GemmVariant chosen =
      std::ranges::min(rows, {}, [&](const Gathering& row) {
        return static_cast<double>(parts(gemm::tiles_of(plan, row.id), units) * row.id.tile_m * row.id.tile_n) /
               row.speed;
      }).id;
  // A group waits for each slice, so a multiprocessor needs four. Each stretch must be worth the pass that adds them.
  if (!deterministic && chosen.tile_m == 64 && plan.batch == 1 && plan.k >= 1024)
    chosen.splits = std::bit_floor(std::clamp<uint64_t>(4 * units / gemm::tiles_of(plan, chosen), 1, plan.k / 256));
  return chosen;
}

std::optional<GemmVariant> choose_planar(const DeviceInfo& device, const gemm::Job& job, bool deterministic,
                                         std::optional<GemmVariant> forced) {
  const GemmVariant planar{job.input == DType::f32 ? portable : cooperative_matrix, 64, 64};
  const GemmVariant turned = forced.value_or(choose_gathering(device, job, deterministic));
  // Past this K, larger tiles or a split gain more than two passes that turn the images cost.
  constexpr uint32_t longest = 1024;
  const bool pays = turned == planar || (!forced && turned.method == planar.method && job.plan.k <= longest);
  return pays ? std::optional(planar) : std::nullopt;
}

Slot slot_of(const GemmVariant& variant) {
  return std::ranges::find(table, GemmVariant{variant.method, variant.tile_m, variant.tile_n}, &Gathering::id)->slot;
}

}  // namespace treadle::conv
