// Devices, buffers and command buffers shared with a program that uses Vulkan. Only this header needs Vulkan's.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <memory>
#include <mutex>

#include <treadle/device.hpp>

namespace treadle {

/// A Vulkan device, with what it was made from and one of its queues.
struct VulkanHandles {
  VkInstance instance = VK_NULL_HANDLE;
  /// The instance's `VkApplicationInfo::apiVersion`.
  uint32_t api_version = VK_API_VERSION_1_2;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  /// Treadle holds this while it submits to `queue`. If null, it has one of its own.
  std::mutex* queue_mutex = nullptr;
  /// Where Treadle finds Vulkan's functions. If null, in the system's loader.
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
};

/// Owns what it adds to a `VkDeviceCreateInfo`, and so must outlive that one's use.
class [[nodiscard]] VulkanFeatures {
 public:
  /// Adds to `info` each feature and extension of `handles.physical_device` that kernels can use. A feature is set in
  /// place if the chain has a structure for it. Throws `Unsupported`, naming what the device lacks, if it cannot serve.
  VulkanFeatures(const VulkanHandles& handles, VkDeviceCreateInfo& info);

 private:
  std::shared_ptr<void> storage_;
};

/// A device that runs on the program's own, and uses only what `created_with` enables. `owner` is let go once Treadle
/// has destroyed all that it made there. Throws `Unsupported`, naming what is missing.
Device join_vulkan(const VulkanHandles& handles, const VkDeviceCreateInfo& created_with,
                   std::shared_ptr<void> owner = {});

/// What a Vulkan device runs on. From now on barriers part its submissions from all else in the queue, as they do on a
/// joined device. Throws `Unsupported` on other back ends, as does all below.
VulkanHandles vulkan_handles(const Device& device);

/// Part of a `VkBuffer`.
struct VulkanBuffer {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset = 0, bytes = 0;
};

/// What the usage of an adopted buffer must include.
inline constexpr VkBufferUsageFlags vulkan_buffer_usage =
    VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/// A buffer over one of the program's. `owner` is let go, on any thread, once no buffer or work uses it.
AnyBuffer adopt(const Device& device, const VulkanBuffer& buffer, std::shared_ptr<void> owner = {});

/// Where a buffer lies, for as long as it lives. An empty one lies nowhere.
VulkanBuffer vulkan_buffer(const AnyBuffer& buffer);

/// Commands in a command buffer of the program's. This owns all that they use, and so must live until that command
/// buffer has run for the last time.
class [[nodiscard]] EmbeddedCommands {
 public:
  /// Records `commands`, with the values that their `Param`s have now, between two full barriers. `target` is being
  /// recorded, outside a render pass, for the device's queue family. Its compute pipeline and sets are left changed.
  EmbeddedCommands(VkCommandBuffer target, const Commands& commands);

  /// Once the command buffer has finished: delivers its reads, prints and timestamps, and throws its fault if it had
  /// one. Throws `Error` if it has not run since the last call.
  void collect() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace treadle
