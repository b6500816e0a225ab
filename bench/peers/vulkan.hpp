// Plain Vulkan, for peers: a device with one queue, its buffers and its command buffers.
#pragma once

#include <vulkan/vulkan.h>

#include <cstring>
#include <memory>
#include <stdexcept>

#include "peer.hpp"

namespace treadle::bench::vulkan {

inline void check(VkResult result) {
  if (result < 0) throw std::runtime_error("Vulkan error " + std::to_string(result));
}

/// A device that stays open until the program ends.
struct Gpu {
  explicit Gpu(int ordinal) {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo start{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance = nullptr;
    check(vkCreateInstance(&start, nullptr, &instance));
    uint32_t count = ordinal + 1;
    std::vector<VkPhysicalDevice> adapters(count);
    check(vkEnumeratePhysicalDevices(instance, &count, adapters.data()));
    vkGetPhysicalDeviceMemoryProperties(adapters.back(), &memory);

    const float priority = 1;
    const VkDeviceQueueCreateInfo queues{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
    const VkPhysicalDeviceVulkan12Features features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                    .storageBuffer8BitAccess = VK_TRUE};
    const VkDeviceCreateInfo open{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, 0, 1, &queues};
    check(vkCreateDevice(adapters.back(), &open, nullptr, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
  }

  VkDevice device = nullptr;
  VkQueue queue = nullptr;
  VkPhysicalDeviceMemoryProperties memory{};
};

/// Makes objects on a device, and destroys them all with itself.
class Owner {
 public:
  explicit Owner(const Gpu& gpu) : gpu_(gpu) {}

  template <class Info, class Handle>
  Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*), auto destroy,
              const std::type_identity_t<Info>& info) {
    Handle handle = nullptr;
    check(create(gpu_.device, &info, nullptr, &handle));
    return own(handle, destroy);
  }

  template <class Handle>
  Handle own(Handle handle, auto destroy) {
    owned_.emplace_back(handle, [device = gpu_.device, destroy](Handle old) { destroy(device, old, nullptr); });
    return handle;
  }

  /// A buffer on the device, or else on the host at `*mapped`.
  VkBuffer buffer(size_t bytes, void** mapped = nullptr) {
    VkBuffer buffer = make(vkCreateBuffer, vkDestroyBuffer,
                           {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                            .size = bytes,
                            .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT});
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu_.device, buffer, &needs);
    const VkMemoryPropertyFlags wanted = mapped
                                             ? VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT
                                             : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) || (gpu_.memory.memoryTypes[type].propertyFlags & wanted) != wanted)
      if (++type == gpu_.memory.memoryTypeCount) throw std::runtime_error("Vulkan has no suitable memory");
    VkDeviceMemory memory =
        make(vkAllocateMemory, vkFreeMemory, {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type});
    check(vkBindBufferMemory(gpu_.device, buffer, memory, 0));
    if (mapped) check(vkMapMemory(gpu_.device, memory, 0, bytes, 0, mapped));
    return buffer;
  }

  /// Records commands, and returns what runs them and waits.
  Batch record(const std::function<void(VkCommandBuffer)>& encode) {
    VkCommandPool pool = make(vkCreateCommandPool, vkDestroyCommandPool, {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO});
    const VkCommandBufferAllocateInfo request{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                              VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands = nullptr;
    check(vkAllocateCommandBuffers(gpu_.device, &request, &commands));
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands, &begin));
    encode(commands);
    barrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT);
    check(vkEndCommandBuffer(commands));
    return [queue = gpu_.queue, commands] {
      const VkSubmitInfo submit{
          .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
      check(vkQueueSubmit(queue, 1, &submit, nullptr));
      check(vkQueueWaitIdle(queue));
    };
  }

  /// Copies `bytes` from one buffer to another, and waits.
  void copy(VkBuffer from, VkBuffer to, size_t bytes) {
    const VkBufferCopy region{.size = bytes};
    record([&](VkCommandBuffer commands) { vkCmdCopyBuffer(commands, from, to, 1, &region); })();
  }

  static void barrier(VkCommandBuffer commands, VkPipelineStageFlags before, VkPipelineStageFlags after) {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                 VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
  }

 private:
  const Gpu& gpu_;
  std::vector<std::shared_ptr<void>> owned_;
};

}  // namespace treadle::bench::vulkan
