#include "ops/gemm/variants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ops/gemm/cuda.hpp"
#include "ops/gemm/vulkan.hpp"

namespace treadle::gemm {
namespace {

bool any_device(const DeviceInfo&, DType) { return true; }

/// Two 8-deep slices of a 128 x 256 tile take 25 KB.
bool any_gpu(const DeviceInfo& device, DType) {
  return !device.features.has(Feature::cpu) && device.limits.shared_bytes >= 32 * 1024;
}

bool f32_on_gpu(const DeviceInfo& device, DType input) { return input == DType::f32 && any_gpu(device, input); }

bool f32_on_vulkan(const DeviceInfo& device, DType input) {
  return input == DType::f32 && device.features.has(Feature::vulkan);
}

bool is_cpu(const DeviceInfo& device, DType) { return device.features.has(Feature::cpu); }

bool has_wgmma(const DeviceInfo& device, DType input) {
  return input != DType::f32 && device.features.has(Feature::sm_90a);
}

template <uint32_t TileM, uint32_t TileN>
bool has_mma_sync(const DeviceInfo& device, DType input) {
  return input != DType::f32 && device.features.has(Feature::sm_80) &&
         device.limits.shared_bytes >= mma_sync_shared_bytes(TileM, TileN);
}

template <uint32_t TileM, uint32_t TileN>
bool has_cooperative(const DeviceInfo& device, DType input) {
  const auto has = [&](DType type, Feature feature, uint32_t side) {
    return input == type && device.features.has(feature) &&
           device.limits.shared_bytes >= cooperative_shared_bytes(TileM, TileN, side);
  };
  return has(DType::f16, Feature::cooperative_matrix, 16) || has(DType::f16, Feature::cooperative_matrix8, 8) ||
         has(DType::bf16, Feature::cooperative_bf16, 16);
}

bool has_cooperative2(const DeviceInfo& device, DType input) {
  return device.features.has(Feature::cooperative_matrix2) &&
         (input == DType::f16 || (input == DType::bf16 && device.features.has(Feature::cooperative_bf16)));
}

using enum GemmMethod;

constexpr Variant table[] = {
    // Smaller tiles wait for workgroup memory, and a product under 128 columns takes as long as one of 128.
    {{wgmma, 128, 256}, Slot::wgmma, has_wgmma, 1.0, prepare_wgmma},
    {{wgmma, 128, 192}, Slot::wgmma, has_wgmma, 0.96, prepare_wgmma},
    {{wgmma, 128, 128}, Slot::wgmma, has_wgmma, 0.88, prepare_wgmma},
    {{wgmma, 128, 64}, Slot::wgmma, has_wgmma, 0.53, prepare_wgmma},
    {{wgmma, 64, 256}, Slot::wgmma, has_wgmma, 0.85, prepare_wgmma},
    {{wgmma, 64, 128}, Slot::wgmma, has_wgmma, 0.74, prepare_wgmma},
    {{wgmma, 64, 64}, Slot::wgmma, has_wgmma, 0.49, prepare_wgmma},
    {{wgmma, 64, 32}, Slot::wgmma, has_wgmma, 0.24, prepare_wgmma},
    {{mma_sync, 128, 256}, Slot::mma_sync_large, has_mma_sync<128, 256>, 1.0, prepare_mma_sync},
    {{mma_sync, 128, 128}, Slot::mma_sync_medium, has_mma_sync<128, 128>, 0.95, prepare_mma_sync},
    {{mma_sync, 64, 64}, Slot::mma_sync_small, has_mma_sync<64, 64>, 0.5, prepare_mma_sync},
    // Every operand passes through registers and workgroup memory, so a tile's time follows its rows plus columns.
    {{cooperative_matrix, 128, 128}, Slot::cooperative_large, has_cooperative<128, 128>, 1.0, prepare_cooperative},
    {{cooperative_matrix, 64, 64}, Slot::cooperative_small, has_cooperative<64, 64>, 0.62, prepare_cooperative},
    {{cooperative_matrix2, 128, 256}, Slot::cooperative_workgroup, has_cooperative2, 1.0, prepare_cooperative2},
    {{cpu_tiles, cpu_max_tile_m, 256}, Slot::cpu_tiles, is_cpu, 1.0, group_per_tile},
    {{cpu_tiles, 256, 256}, Slot::cpu_tiles, is_cpu, 1.0, group_per_tile},
    {{cpu_tiles, 128, 128}, Slot::cpu_tiles, is_cpu, 1.0, group_per_tile},
    {{cpu_tiles, 48, 64}, Slot::cpu_tiles, is_cpu, 1.0, group_per_tile},
    // A thread reads 6, 4 or 2 vectors of workgroup memory for 128, 64 or 16 multiplications.
    {{portable, 128, 256}, Slot::portable_large, f32_on_gpu, 1.0, group_per_tile},
    {{portable, 128, 128}, Slot::portable_medium, any_gpu, 0.95, group_per_tile},
    {{portable, 64, 64}, Slot::portable_small, any_device, 0.6, group_per_tile},
    {{portable, 32, 32}, Slot::portable_tiny, f32_on_vulkan, 0.29, group_per_tile},
};

/// The time that the busiest multiprocessor takes, in arbitrary units.
double cost(const Variant& variant, const DeviceInfo& device, const Plan& plan) {
  const GemmVariant& id = variant.id;
  const uint64_t tiles = tiles_of(plan, id);
  const double waves = id.method == wgmma ? wgmma_waves(tiles, device.limits, id.tile_m, id.tile_n)
                                          : static_cast<double>(parts(tiles, device.limits.compute_units));
  // A core works only on the part of its tile that exists. Copying the right operand costs as much as ten more rows
  // would, and the left one as six more columns. Cores differ in speed, and the last ends a quarter of a tile late.
  if (id.method == cpu_tiles)
    return (waves + 0.25) * (std::min(plan.m, id.tile_m) + 10.0) * (std::min(plan.n, id.tile_n) + 6.0);
  return waves * id.tile_m * id.tile_n / variant.speed;
}

}  // namespace

std::span<const Variant> all_variants() { return table; }

std::vector<GemmVariant> tile_variants(const DeviceInfo& device, DType input) {
  std::vector<GemmVariant> found;
  for (const Variant& variant : table)
    if (variant.suits(device, input)) found.push_back(variant.id);
  return found;
}

const Variant* cheapest(const DeviceInfo& device, const Plan& plan,
                        const std::function<bool(const Variant&)>& allowed) {
  const Variant* best = nullptr;
  for (const Variant& variant : table) {
    if (!allowed(variant)) continue;
    if (!best || (variant.id.method == best->id.method && cost(variant, device, plan) < cost(*best, device, plan)))
      best = &variant;
  }
  return best;
}

const Variant& choose(const DeviceInfo& device, DType input, const Plan& plan, std::optional<GemmVariant> forced) {
  const auto allowed = [&](const Variant& variant) {
    return variant.suits(device, input) && (!forced || variant.id == *forced);
  };
  if (const Variant* best = cheapest(device, plan, allowed)) return *best;
  refuse_variant(device, input, forced.value_or(GemmVariant{}), tile_variants(device, input));
}

void refuse_variant(const DeviceInfo& device, DType input, const GemmVariant& forced,
                    std::span<const GemmVariant> offered) {
  std::vector<std::string> names;
  for (const GemmVariant& variant : offered) names.push_back(variant.name());
  throw Unsupported(fmt::format("gemm of {} on {}", name_of(input), device.id), "the variant it was forced to take",
                    forced.name(), fmt::format("{}", fmt::join(names, ", ")));
}

Grid group_per_tile(Commands&, Job& job) { return {uint64_t{job.plan.tiles_m} * job.plan.tiles_n, job.plan.batch}; }

}  // namespace treadle::gemm
