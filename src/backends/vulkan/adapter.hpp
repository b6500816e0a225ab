// What a physical device offers, and what Treadle asks of it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "backends/vulkan/api.hpp"
#include "runtime/backend.hpp"

namespace treadle::detail::vulkan {

/// A physical device. Its structures point to each other, so it stays where it is made.
class Adapter {
 public:
  Adapter(const Instance& instance, VkPhysicalDevice handle);
  Adapter(const Adapter&) = delete;

  const Instance& instance;
  const VkPhysicalDevice handle;
  DeviceInfo info;
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t queue_family = 0, timestamp_bits = 0;
  double timestamp_seconds = 0;

  /// Whether a pipeline can ask for `info.limits.subgroup_width`, and for full subgroups.
  bool pins_subgroups = false, fills_subgroups = false;
  uint32_t most_subgroups = 0;

  /// What to enable.
  std::vector<const char*> extensions;
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};

 private:
  bool offers(const char* extension) const;
  void query_features();
  void query_properties();
  void query_queues();
  void name_features(const VkPhysicalDeviceVulkan12Properties& properties);
  void require(bool present, const char* what);

  uint32_t version_ = 0;
  std::vector<VkExtensionProperties> offered_;
  VkPhysicalDeviceVulkan11Features v11_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures size_control_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  VkPhysicalDeviceMaintenance4Features maintenance4_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR explicit_layout_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR reconvergence_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR};
  VkPhysicalDeviceShaderFloatControls2FeaturesKHR float_controls2_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES_KHR};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
  VkPhysicalDeviceShaderBfloat16FeaturesKHR bfloat16_{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrix2_{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV};
};

/// Opens a usable adapter.
std::unique_ptr<Backend> open(std::shared_ptr<const Adapter> adapter);

}  // namespace treadle::detail::vulkan
