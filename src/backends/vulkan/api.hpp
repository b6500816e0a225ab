// The Vulkan loader, opened when first needed.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <string>
#include <vector>

// clang-format off
#define TREADLE_VULKAN_INSTANCE_FUNCTIONS(X) \
  X(vkEnumeratePhysicalDevices) X(vkEnumerateDeviceExtensionProperties) X(vkGetPhysicalDeviceProperties) \
  X(vkGetPhysicalDeviceProperties2) \
  X(vkGetPhysicalDeviceFeatures2) X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceQueueFamilyProperties) \
  X(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR) \
  X(vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV) X(vkCreateDebugUtilsMessengerEXT) \
  X(vkCreateDevice) X(vkGetDeviceProcAddr)

#define TREADLE_VULKAN_DEVICE_FUNCTIONS(X) \
  X(vkDestroyDevice) X(vkGetDeviceQueue) X(vkQueueSubmit) X(vkCreateBuffer) X(vkDestroyBuffer) \
  X(vkGetBufferMemoryRequirements) X(vkAllocateMemory) X(vkFreeMemory) X(vkBindBufferMemory) X(vkMapMemory) \
  X(vkGetBufferDeviceAddress) X(vkCreateDescriptorSetLayout) X(vkDestroyDescriptorSetLayout) \
  X(vkCreateDescriptorPool) X(vkDestroyDescriptorPool) X(vkAllocateDescriptorSets) X(vkUpdateDescriptorSets) \
  X(vkCreatePipelineLayout) X(vkDestroyPipelineLayout) X(vkCreateShaderModule) X(vkDestroyShaderModule) \
  X(vkCreateComputePipelines) X(vkDestroyPipeline) X(vkCreateSemaphore) X(vkDestroySemaphore) X(vkWaitSemaphores) \
  X(vkGetSemaphoreCounterValue) X(vkCreateQueryPool) X(vkDestroyQueryPool) X(vkGetQueryPoolResults) \
  X(vkCreateCommandPool) X(vkDestroyCommandPool) X(vkAllocateCommandBuffers) X(vkBeginCommandBuffer) \
  X(vkEndCommandBuffer) X(vkCmdPipelineBarrier) X(vkCmdBindPipeline) X(vkCmdBindDescriptorSets) X(vkCmdDispatch) \
  X(vkCmdDispatchIndirect) X(vkCmdCopyBuffer) X(vkCmdFillBuffer) X(vkCmdUpdateBuffer) X(vkCmdResetQueryPool) \
  X(vkCmdWriteTimestamp)
// clang-format on

#define TREADLE_VULKAN_MEMBER(name) PFN_##name name = nullptr;

namespace treadle::detail::vulkan {

/// An instance and its entry points.
struct Instance {
  /// A null `loader` stands for the system's.
  Instance(VkInstance handle, uint32_t version, PFN_vkGetInstanceProcAddr loader);

  VkInstance handle;
  /// The newest Vulkan that it was made for.
  uint32_t version;
  PFN_vkGetInstanceProcAddr find;
  TREADLE_VULKAN_INSTANCE_FUNCTIONS(TREADLE_VULKAN_MEMBER)
};

/// The process's instance, with the validation layer if TREADLE_VULKAN_VALIDATION is 1. Throws `Error` with the reason
/// if there is none. It is never destroyed: some drivers survive only so many.
const Instance& instance();

/// Throws the error that `result` stands for.
[[noreturn]] void fail(VkResult result, const char* doing);

inline void check(VkResult result, const char* doing) {
  if (result < VK_SUCCESS) fail(result, doing);
}

/// What `list(&count, items)` gives. Each item starts as `blank`.
template <class T>
std::vector<T> enumerate(auto list, const T& blank = {}) {
  uint32_t count = 0;
  list(&count, nullptr);
  std::vector<T> items(count, blank);
  list(&count, items.data());
  items.resize(count);
  return items;
}

/// The names of the extensions that `list(&count, items)` gives.
std::vector<std::string> extensions_from(auto list) {
  std::vector<std::string> names;
  for (const auto& extension : enumerate<VkExtensionProperties>(
           [&](uint32_t* count, VkExtensionProperties* items) { check(list(count, items), "listing extensions"); }))
    names.emplace_back(extension.extensionName);
  return names;
}

}  // namespace treadle::detail::vulkan
