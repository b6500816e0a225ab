// The choice of variant, for devices that are only described.
#include <gtest/gtest.h>

#include <algorithm>

#include "ops/gemm/variants.hpp"

namespace treadle::gemm {
namespace {

DeviceInfo described(Features features, uint32_t units, uint32_t shared_kb) {
  return {.features = features,
          .limits = {.compute_units = units, .subgroup_width = 32, .shared_bytes = shared_kb * 1024}};
}

const DeviceInfo hopper = described({Feature::cuda, Feature::sm_80, Feature::sm_90a}, 132, 227);
const DeviceInfo ampere = described({Feature::cuda, Feature::sm_80}, 108, 163);
const DeviceInfo ada = described({Feature::cuda, Feature::sm_80}, 128, 99);
const DeviceInfo maxwell = described({Feature::cuda}, 16, 48);
const DeviceInfo nvidia_vulkan = described(
    {Feature::vulkan, Feature::cooperative_matrix, Feature::cooperative_matrix2, Feature::cooperative_bf16}, 132, 48);
const DeviceInfo small_matrices = described({Feature::vulkan, Feature::cooperative_matrix}, 48, 32);
const DeviceInfo workgroup_matrices = described({Feature::vulkan, Feature::cooperative_matrix2}, 32, 48);
const DeviceInfo least_vulkan = described({Feature::vulkan}, 4, 16);

GemmVariant chosen(const DeviceInfo& device, DType type, const GemmProblem& problem) {
  return choose(device, type, check_sizes(problem), problem.variant).id;
}

TEST(GemmChoice, FollowsWhatTheDeviceHas) {
  const GemmProblem large{.m = 8192, .n = 8192, .k = 1024};
  EXPECT_EQ(chosen(hopper, DType::f16, large).name(), "wgmma 128x256");
  EXPECT_EQ(chosen(ampere, DType::bf16, large).name(), "mma_sync 128x256");
  EXPECT_EQ(chosen(ada, DType::f16, large).name(), "mma_sync 128x128");
  EXPECT_EQ(chosen(maxwell, DType::f16, large).name(), "portable 128x128");
  EXPECT_EQ(chosen(nvidia_vulkan, DType::bf16, large).name(), "cooperative_matrix 128x128");
  EXPECT_EQ(chosen(small_matrices, DType::f16, large).method, GemmMethod::cooperative_matrix);
  EXPECT_EQ(chosen(small_matrices, DType::f16, large).tile_m, 64);
  EXPECT_EQ(chosen(small_matrices, DType::bf16, large).name(), "portable 128x128");
  EXPECT_EQ(chosen(workgroup_matrices, DType::f16, large).name(), "cooperative_matrix2 128x256");
  EXPECT_EQ(chosen(least_vulkan, DType::f16, large).name(), "portable 64x64");
}

TEST(GemmChoice, KeepsF32OffTheTensorCores) {
  for (const DeviceInfo& device : {hopper, nvidia_vulkan})
    EXPECT_EQ(chosen(device, DType::f32, {.m = 4096, .n = 4096, .k = 4096}).method, GemmMethod::portable);
}

TEST(GemmChoice, ShrinksTilesToFillTheDevice) {
  for (const DeviceInfo& device : {hopper, ampere, nvidia_vulkan}) {
    const GemmVariant single = chosen(device, DType::f16, {.m = 512, .n = 1024, .k = 512});
    EXPECT_GE(512 / single.tile_m * (1024 / single.tile_n), device.limits.compute_units / 2) << single.name();
    const GemmVariant batched = chosen(device, DType::f16, {.m = 512, .n = 1024, .k = 512, .batch = 200});
    EXPECT_EQ(batched.tile_m * batched.tile_n, device.features.has(Feature::cuda) ? 128 * 256 : 128 * 128);
  }
  EXPECT_EQ(chosen(hopper, DType::f16, {.m = 8, .n = 50000, .k = 512}).tile_m, 64);
}

TEST(GemmChoice, AvoidsANearlyEmptyLastWave) {
  // 11 x 12 tiles of 192 columns are one wave; 11 x 9 of 256 leave a quarter of the device idle.
  EXPECT_EQ(chosen(hopper, DType::f16, {.m = 11 * 128, .n = 12 * 192, .k = 512}).name(), "wgmma 128x192");
  // A last wave of a few tiles is cut small, so it is no reason to leave the widest tile.
  EXPECT_EQ(chosen(hopper, DType::f16, {.m = 8192, .n = 8448 + 8, .k = 512}).name(), "wgmma 128x256");
}

TEST(GemmChoice, TakesAForcedVariantOnlyWhereItCanRun) {
  const GemmProblem forced{.m = 1, .n = 1, .k = 1, .variant = GemmVariant{GemmMethod::mma_sync, 128, 256}};
  EXPECT_EQ(chosen(hopper, DType::f16, forced), forced.variant);
  EXPECT_THROW(chosen(ada, DType::f16, forced), Unsupported);
  EXPECT_THROW(chosen(hopper, DType::f32, forced), Unsupported);
}

TEST(GemmChoice, TheTableIsInOrderOfMethod) {
  EXPECT_TRUE(std::ranges::is_sorted(all_variants(), {}, [](const Variant& variant) { return variant.id.method; }));
}

}  // namespace
}  // namespace treadle::gemm
