#include "backends/vulkan/adapter.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/vulkan/matrices.hpp"
#include "runtime/discovery.hpp"
#include "runtime/pool.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {
namespace vulkan {
namespace {

/// Puts `item` in the chain that starts at `head`.
void link(auto& head, auto& item) { item.pNext = std::exchange(head.pNext, &item); }

DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return DeviceKind::software;
  return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? DeviceKind::discrete : DeviceKind::integrated;
}

}  // namespace

Adapter::Adapter(const Instance& instance, VkPhysicalDevice handle) : instance(instance), handle(handle) {
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  instance.vkGetPhysicalDeviceProperties2(handle, &properties);
  info.name = properties.properties.deviceName;
  info.kind = kind_of(properties.properties.deviceType);
  instance.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount))
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) info.memory_bytes = std::max(info.memory_bytes, heap.size);

  version_ = properties.properties.apiVersion;
  require(version_ >= VK_API_VERSION_1_2, "Vulkan 1.2");
  if (!info.usable) return;
  offered_ = enumerate<VkExtensionProperties>([&](uint32_t* count, VkExtensionProperties* items) {
    check(instance.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items), "listing extensions");
  });
  query_features();
  query_properties();
  query_queues();
}

bool Adapter::offers(const char* extension) const {
  return std::ranges::any_of(offered_,
                             [&](const auto& item) { return std::strcmp(item.extensionName, extension) == 0; });
}

void Adapter::require(bool present, const char* what) {
  if (present) return;
  info.skipped += (info.usable ? "it lacks " : ", ") + std::string(what);
  info.usable = false;
}

void Adapter::query_features() {
  link(features, v11_);
  link(features, v12_);
  auto optional = [&](const char* extension, auto& item) {
    if (!offers(extension)) return;
    extensions.push_back(extension);
    link(features, item);
  };
  optional(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, size_control_);
  optional(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, dot_);
  optional(VK_KHR_MAINTENANCE_4_EXTENSION_NAME, maintenance4_);
  optional(VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME, explicit_layout_);
  optional(VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME, reconvergence_);
  optional(VK_KHR_SHADER_FLOAT_CONTROLS_2_EXTENSION_NAME, float_controls2_);
  optional(VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, float_atomics_);
  optional(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME, bfloat16_);
  optional(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, matrix_);
  optional(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME, matrix2_);
  instance.vkGetPhysicalDeviceFeatures2(handle, &features);

  // Extensions are enabled as found. Of the core, only what shaders may use is: robust access, for one, costs time.
  const auto core = features.features;
  const auto v11 = v11_;
  const auto v12 = v12_;
  features.features = {};
  v11_ = {v11.sType, v11.pNext};
  v12_ = {v12.sType, v12.pNext};
  matrix_.cooperativeMatrixRobustBufferAccess = VK_FALSE;
#define TREADLE_REQUIRE(to, from, name) require(((to).name = (from).name), #name)
  TREADLE_REQUIRE(features.features, core, shaderInt16);
  TREADLE_REQUIRE(features.features, core, shaderInt64);
  TREADLE_REQUIRE(v11_, v11, storageBuffer16BitAccess);
  TREADLE_REQUIRE(v12_, v12, storageBuffer8BitAccess);
  TREADLE_REQUIRE(v12_, v12, shaderInt8);
  TREADLE_REQUIRE(v12_, v12, bufferDeviceAddress);
  TREADLE_REQUIRE(v12_, v12, scalarBlockLayout);
  TREADLE_REQUIRE(v12_, v12, timelineSemaphore);
  TREADLE_REQUIRE(v12_, v12, vulkanMemoryModel);
#undef TREADLE_REQUIRE
  features.features.shaderFloat64 = core.shaderFloat64;
  v11_.uniformAndStorageBuffer16BitAccess = v11.uniformAndStorageBuffer16BitAccess;
  v12_.uniformAndStorageBuffer8BitAccess = v12.uniformAndStorageBuffer8BitAccess;
  v12_.shaderFloat16 = v12.shaderFloat16;
  v12_.shaderBufferInt64Atomics = v12.shaderBufferInt64Atomics;
  v12_.shaderSharedInt64Atomics = v12.shaderSharedInt64Atomics;
  v12_.shaderSubgroupExtendedTypes = v12.shaderSubgroupExtendedTypes;
  v12_.subgroupBroadcastDynamicId = v12.subgroupBroadcastDynamicId;
  v12_.vulkanMemoryModelDeviceScope = v12.vulkanMemoryModelDeviceScope;
}

void Adapter::query_properties() {
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in
  VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties maintenance4{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, .maxBufferSize = UINT64_MAX};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  link(all, v11);
  link(all, v12);
  if (offers(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) link(all, sizes);
  if (offers(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) link(all, maintenance4);
  if (offers(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) link(all, nvidia);
  if (offers(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) link(all, amd);
  instance.vkGetPhysicalDeviceProperties2(handle, &all);

  constexpr VkSubgroupFeatureFlags operations = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT |
                                                VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;
  require((v11.subgroupSupportedOperations & operations) == operations, "subgroup ballot, shuffle and arithmetic");
  require(v12.shaderSignedZeroInfNanPreserveFloat32, "shaderSignedZeroInfNanPreserveFloat32");

  // Kernels tuned on CUDA like 32 lanes best, and a ballot holds 64.
  // Pinning limits the subgroups in a workgroup, so a device with one width goes without.
  pins_subgroups = sizes.minSubgroupSize < sizes.maxSubgroupSize && size_control_.subgroupSizeControl &&
                   (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
  fills_subgroups = size_control_.computeFullSubgroups;
  most_subgroups = sizes.maxComputeWorkgroupSubgroups;
  uint32_t width = pins_subgroups ? std::clamp(32U, sizes.minSubgroupSize, sizes.maxSubgroupSize) : v11.subgroupSize;
  require(width <= 64, "subgroups of 64 lanes or fewer");

  // Where the driver does not say: a small integrated GPU, or a middling card.
  uint32_t units = std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount);
  if (info.kind == DeviceKind::software) units = system::core_count();
  if (units == 0) units = info.kind == DeviceKind::discrete ? 32 : 8;

  const VkPhysicalDeviceLimits& limits = all.properties.limits;
  timestamp_seconds = limits.timestampPeriod * 1e-9;
  info.limits = {
      .compute_units = units,
      .subgroup_width = width,
      .shared_bytes = limits.maxComputeSharedMemorySize,
      .group_threads = limits.maxComputeWorkGroupInvocations,
      .group_size = std::to_array(limits.maxComputeWorkGroupSize),
      .group_count = std::to_array(limits.maxComputeWorkGroupCount),
      .buffer_bytes = std::min({info.memory_bytes, v11.maxMemoryAllocationSize, maintenance4.maxBufferSize})};
  // An allocation is padded so that it can be aligned.
  info.limits.buffer_bytes = largest_class_within(info.limits.buffer_bytes - memory_alignment);
  name_features(v12);
}

void Adapter::name_features(const VkPhysicalDeviceVulkan12Properties& properties) {
  auto add_if = [&](Feature feature, bool present) {
    if (present) info.features.add(feature);
  };
  add_if(Feature::vulkan, true);
  add_if(Feature::f64, features.features.shaderFloat64);
  add_if(Feature::atomic64, v12_.shaderBufferInt64Atomics && v12_.shaderSharedInt64Atomics);
  add_if(Feature::float_atomics, float_atomics_.shaderBufferFloat32AtomicAdd);
  add_if(Feature::packed_dot, dot_.shaderIntegerDotProduct);
  if (!matrix_.cooperativeMatrix || !v12_.shaderFloat16 || !properties.shaderRoundingModeRTEFloat16) return;
  add_if(Feature::cooperative_matrix, has_subgroup_matrices(*this, 16, VK_COMPONENT_TYPE_FLOAT16_KHR));
  add_if(Feature::cooperative_matrix8, has_subgroup_matrices(*this, 8, VK_COMPONENT_TYPE_FLOAT16_KHR));
  add_if(Feature::cooperative_int8, has_subgroup_matrices(*this, 16, VK_COMPONENT_TYPE_SINT8_KHR));
  add_if(Feature::cooperative_bf16, bfloat16_.shaderBFloat16Type && bfloat16_.shaderBFloat16CooperativeMatrix &&
                                        has_subgroup_matrices(*this, 16, VK_COMPONENT_TYPE_BFLOAT16_KHR));
  // Their code is SPIR-V 1.6, for Vulkan 1.3, and gives its workgroup's size in a way that needs maintenance4.
  add_if(Feature::cooperative_matrix2, version_ >= VK_API_VERSION_1_3 && maintenance4_.maintenance4 &&
                                           matrix2_.cooperativeMatrixWorkgroupScope &&
                                           matrix2_.cooperativeMatrixFlexibleDimensions &&
                                           matrix2_.cooperativeMatrixTensorAddressing && has_workgroup_matrices(*this));
}

void Adapter::query_queues() {
  auto families = enumerate<VkQueueFamilyProperties>([&](uint32_t* count, VkQueueFamilyProperties* items) {
    instance.vkGetPhysicalDeviceQueueFamilyProperties(handle, count, items);
  });
  // A queue without graphics does not hold up the display, and its watchdog is more patient.
  auto merit = [](const VkQueueFamilyProperties& family) {
    if (!(family.queueFlags & VK_QUEUE_COMPUTE_BIT) || family.timestampValidBits == 0) return 0;
    return family.queueFlags & VK_QUEUE_GRAPHICS_BIT ? 1 : 2;
  };
  auto best = std::ranges::max_element(families, {}, merit);
  require(best != families.end() && merit(*best) != 0, "a compute queue with timestamps");
  if (!info.usable) return;
  queue_family = best - families.begin();
  timestamp_bits = best->timestampValidBits;
}

}  // namespace vulkan

std::vector<Candidate> discover_vulkan() {
  const vulkan::Instance& instance = vulkan::instance();
  std::vector<Candidate> found;
  for (VkPhysicalDevice handle : vulkan::enumerate<VkPhysicalDevice>([&](uint32_t* count, VkPhysicalDevice* items) {
         vulkan::check(instance.vkEnumeratePhysicalDevices(instance.handle, count, items), "listing devices");
       })) {
    auto adapter = std::make_shared<const vulkan::Adapter>(instance, handle);
    found.push_back({adapter->info, [adapter](DeviceInfo&) { return vulkan::open(adapter); }});
  }
  return found;
}

}  // namespace treadle::detail
