#include "backends/vulkan/adapter.hpp"

#include <algorithm>
#include <utility>

#include "backends/vulkan/backend.hpp"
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

Adapter::Adapter(const Instance& instance, VkPhysicalDevice handle, const VkDeviceCreateInfo* created_with,
                 uint32_t family)
    : instance(instance), handle(handle) {
  VkPhysicalDeviceProperties properties;
  instance.vkGetPhysicalDeviceProperties(handle, &properties);
  info = {.backend = "vulkan", .name = properties.deviceName, .kind = kind_of(properties.deviceType)};
  instance.vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount))
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) info.memory_bytes = std::max(info.memory_bytes, heap.size);

  support.version = std::min(properties.apiVersion, instance.version);
  require(support.version >= VK_API_VERSION_1_2, "Vulkan 1.2");
  if (!info.usable) return;
  support.extensions = extensions_from(
      [&](auto... results) { return instance.vkEnumerateDeviceExtensionProperties(handle, nullptr, results...); });
  const DeviceFeatures offered = offered_features(instance, handle, support);
  enabled = created_with ? enabled_features(*created_with, support.version) : offered;
  for (const char* name : enabled.missing()) require(false, name);
  query_properties(offered);
  choose_queue(created_with ? std::optional(family) : std::nullopt);
}

void Adapter::require(bool present, const char* what) {
  if (present) return;
  info.skipped += (info.usable ? "it lacks " : ", ") + std::string(what);
  info.usable = false;
}

void Adapter::query_properties(const DeviceFeatures& offered) {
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
  if (support.has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, VK_API_VERSION_1_3)) link(all, sizes);
  if (support.has(VK_KHR_MAINTENANCE_4_EXTENSION_NAME, VK_API_VERSION_1_3)) link(all, maintenance4);
  if (support.has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) link(all, nvidia);
  if (support.has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) link(all, amd);
  instance.vkGetPhysicalDeviceProperties2(handle, &all);

  constexpr VkSubgroupFeatureFlags operations = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT |
                                                VK_SUBGROUP_FEATURE_SHUFFLE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT;
  require((v11.subgroupSupportedOperations & operations) == operations, "subgroup ballot, shuffle and arithmetic");
  require(v12.shaderSignedZeroInfNanPreserveFloat32, "shaderSignedZeroInfNanPreserveFloat32");

  // Left to itself, a driver with several widths may report the widest and leave lanes empty.
  const bool varies = sizes.minSubgroupSize < sizes.maxSubgroupSize;
  require(!varies || enabled.subgroupSizeControl == offered.subgroupSizeControl, "subgroupSizeControl");
  require(!varies || enabled.computeFullSubgroups == offered.computeFullSubgroups, "computeFullSubgroups");
  // Kernels tuned on CUDA like 32 lanes best, and a ballot holds 64.
  // Pinning limits the subgroups in a workgroup, so a device with one width goes without.
  pins_subgroups =
      varies && enabled.subgroupSizeControl && (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
  most_subgroups = sizes.maxComputeWorkgroupSubgroups;
  uint32_t width = pins_subgroups ? std::clamp(32U, sizes.minSubgroupSize, sizes.maxSubgroupSize) : v11.subgroupSize;
  require(width <= 64, "subgroups of 64 lanes or fewer");

  // Where the driver does not say: a small integrated GPU, or a middling card.
  uint32_t units = std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount);
  if (info.kind == DeviceKind::software) units = system::core_count();
  if (units == 0) units = info.kind == DeviceKind::discrete ? 32 : 8;

  const VkPhysicalDeviceLimits& limits = all.properties.limits;
  most_allocations = limits.maxMemoryAllocationCount;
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
  // Code asks for infinities, NaNs and signed zeros at each width of float that it has.
  add_if(Feature::f64, enabled.shaderFloat64 && properties.shaderSignedZeroInfNanPreserveFloat64);
  add_if(Feature::atomic64, enabled.shaderBufferInt64Atomics && enabled.shaderSharedInt64Atomics);
  add_if(Feature::float_atomics, enabled.shaderBufferFloat32AtomicAdd);
  add_if(Feature::packed_dot, enabled.shaderIntegerDotProduct);
  if (!enabled.cooperativeMatrix || !enabled.shaderFloat16 || !properties.shaderRoundingModeRTEFloat16 ||
      !properties.shaderSignedZeroInfNanPreserveFloat16)
    return;
  add_if(Feature::cooperative_matrix, has_subgroup_matrices(*this, 16, VK_COMPONENT_TYPE_FLOAT16_KHR));
  add_if(Feature::cooperative_matrix8, has_subgroup_matrices(*this, 8, VK_COMPONENT_TYPE_FLOAT16_KHR));
  add_if(Feature::cooperative_int8, has_subgroup_matrices(*this, 16, VK_COMPONENT_TYPE_SINT8_KHR));
  add_if(Feature::cooperative_bf16, enabled.shaderBFloat16Type && enabled.shaderBFloat16CooperativeMatrix &&
                                        has_subgroup_matrices(*this, 16, VK_COMPONENT_TYPE_BFLOAT16_KHR));
  // Their code is SPIR-V 1.6, for Vulkan 1.3, and gives its workgroup's size in a way that needs maintenance4.
  add_if(Feature::cooperative_matrix2, support.version >= VK_API_VERSION_1_3 && enabled.maintenance4 &&
                                           enabled.cooperativeMatrixWorkgroupScope &&
                                           enabled.cooperativeMatrixFlexibleDimensions &&
                                           enabled.cooperativeMatrixTensorAddressing && has_workgroup_matrices(*this));
}

void Adapter::choose_queue(std::optional<uint32_t> given) {
  auto families = enumerate<VkQueueFamilyProperties>([&](uint32_t* count, VkQueueFamilyProperties* items) {
    instance.vkGetPhysicalDeviceQueueFamilyProperties(handle, count, items);
  });
  // A queue without graphics does not hold up the display, and its watchdog is more patient.
  const auto merit = [](const VkQueueFamilyProperties& family) {
    return std::array{(family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0, family.timestampValidBits != 0,
                      (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0};
  };
  queue_family = given.value_or(std::ranges::max_element(families, {}, merit) - families.begin());
  require(queue_family < families.size() && (families[queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT),
          "a compute queue");
  if (info.usable) timestamp_bits = families[queue_family].timestampValidBits;
}

}  // namespace vulkan

std::vector<Candidate> discover_vulkan() {
  const vulkan::Instance& instance = vulkan::instance();
  std::vector<Candidate> found;
  for (VkPhysicalDevice handle : vulkan::enumerate<VkPhysicalDevice>([&](uint32_t* count, VkPhysicalDevice* items) {
         vulkan::check(instance.vkEnumeratePhysicalDevices(instance.handle, count, items), "listing devices");
       })) {
    const vulkan::Adapter adapter(instance, handle);
    found.push_back(
        {adapter.info, [adapter](DeviceInfo&) { return vulkan::open(std::make_unique<vulkan::Context>(adapter)); }});
  }
  return found;
}

}  // namespace treadle::detail
