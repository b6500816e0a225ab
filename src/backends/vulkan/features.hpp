// The device features that kernels use, and their places in a chain of Vulkan's structures.
#pragma once

#include <array>
#include <list>
#include <string>
#include <vector>

#include "backends/vulkan/api.hpp"

// Each feature, with the structure that introduced it and the one that a later version of Vulkan merged it into.
// clang-format off
#define TREADLE_VULKAN_REQUIRED(X) \
  X(shaderInt16, v10, v10) X(shaderInt64, v10, v10) X(storageBuffer16BitAccess, storage16, v11) \
  X(storageBuffer8BitAccess, storage8, v12) X(shaderInt8, narrow, v12) X(bufferDeviceAddress, addresses, v12) \
  X(scalarBlockLayout, scalar_layout, v12) X(timelineSemaphore, timelines, v12) X(vulkanMemoryModel, memory_model, v12)

#define TREADLE_VULKAN_OPTIONAL(X) \
  X(shaderFloat64, v10, v10) X(shaderFloat16, narrow, v12) X(shaderBufferInt64Atomics, atomics64, v12) \
  X(shaderSharedInt64Atomics, atomics64, v12) X(shaderSubgroupExtendedTypes, subgroup_types, v12) \
  X(vulkanMemoryModelDeviceScope, memory_model, v12) X(subgroupSizeControl, size_control, v13) \
  X(computeFullSubgroups, size_control, v13) X(shaderIntegerDotProduct, dot, v13) X(maintenance4, maintenance, v13) \
  X(shaderBufferFloat32Atomics, float_atomics, float_atomics) \
  X(shaderBufferFloat32AtomicAdd, float_atomics, float_atomics) \
  X(workgroupMemoryExplicitLayout, explicit_layout, explicit_layout) \
  X(workgroupMemoryExplicitLayoutScalarBlockLayout, explicit_layout, explicit_layout) \
  X(workgroupMemoryExplicitLayout8BitAccess, explicit_layout, explicit_layout) \
  X(workgroupMemoryExplicitLayout16BitAccess, explicit_layout, explicit_layout) \
  X(shaderMaximalReconvergence, reconvergence, reconvergence) X(shaderBFloat16Type, bfloat16, bfloat16) \
  X(shaderBFloat16CooperativeMatrix, bfloat16, bfloat16) X(cooperativeMatrix, matrix, matrix) \
  X(cooperativeMatrixWorkgroupScope, matrix2, matrix2) X(cooperativeMatrixFlexibleDimensions, matrix2, matrix2) \
  X(cooperativeMatrixTensorAddressing, matrix2, matrix2) X(cooperativeMatrixReductions, matrix2, matrix2) \
  X(cooperativeMatrixConversions, matrix2, matrix2) X(cooperativeMatrixPerElementOperations, matrix2, matrix2) \
  X(cooperativeMatrixBlockLoads, matrix2, matrix2)
// clang-format on

namespace treadle::detail::vulkan {

/// Which of them a device has.
struct DeviceFeatures {
#define TREADLE_FLAG(name, ...) bool name = false;
  TREADLE_VULKAN_REQUIRED(TREADLE_FLAG)
  TREADLE_VULKAN_OPTIONAL(TREADLE_FLAG)
#undef TREADLE_FLAG

  /// The names of the required ones that it lacks.
  std::vector<const char*> missing() const;
};

/// The version of Vulkan that a device is used at, and its extensions.
struct Support {
  uint32_t version = 0;
  std::vector<std::string> extensions;

  /// Whether `extension` is there, or has been core since version `promoted`.
  bool has(const char* extension, uint32_t promoted = UINT32_MAX) const;
};

/// What a physical device offers.
DeviceFeatures offered_features(const Instance& instance, VkPhysicalDevice device, const Support& support);

/// What `info` enables, at a version of Vulkan.
DeviceFeatures enabled_features(const VkDeviceCreateInfo& info, uint32_t version);

/// Room for any structure of features, all of which are flags.
struct FeatureStructure {
  VkBaseOutStructure head;
  std::array<VkBool32, sizeof(VkPhysicalDeviceFeatures) / sizeof(VkBool32)> flags;
};

/// Owns what it adds to a `VkDeviceCreateInfo`.
class FeatureRequest {
 public:
  /// Has `info` also enable `features`, and the extensions that they and the device call for.
  FeatureRequest(VkDeviceCreateInfo& info, const DeviceFeatures& features, const Support& support);
  FeatureRequest(const FeatureRequest&) = delete;

 private:
  void add_structure(VkDeviceCreateInfo& info, VkStructureType type);
  void add_extension(const char* name);

  std::list<FeatureStructure> structures_;
  std::vector<const char*> extensions_;
};

}  // namespace treadle::detail::vulkan
