// A logical device, and the memory and pipelines made on it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include <treadle/vulkan_interop.hpp>

#include "backends/vulkan/adapter.hpp"
#include "backends/vulkan/api.hpp"
#include "runtime/backend.hpp"

namespace treadle::detail::vulkan {

/// A device with its entry points, its one queue and the layout that every kernel has.
class Context {
  const std::shared_ptr<void> owner_;

 public:
  /// Opens the adapter or, if `joined` has a device, runs on that one and keeps its `owner`.
  explicit Context(Adapter physical, const VulkanHandles& joined = {}, std::shared_ptr<void> owner = {});

  /// Has `cleanup` destroy `handle`.
  template <class Handle>
  void own(Cleanup& cleanup, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*), Handle handle) const {
    cleanup.add([device = device, destroy, handle] { destroy(device, handle, nullptr); });
  }

  /// An object that `cleanup` owns.
  template <class Handle, class Info>
  Handle make(Cleanup& cleanup, VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
              void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
              const std::type_identity_t<Info>& info) const {
    Handle handle = VK_NULL_HANDLE;
    check(create(device, &info, nullptr, &handle), "making an object");
    own(cleanup, destroy, handle);
    return handle;
  }

  const Adapter adapter;
  VkDevice device;
  VkQueue queue;
  std::mutex* const queue_mutex;
  /// Whether the user may also submit to the queue.
  std::atomic<bool> is_shared;
  /// How many `VkDeviceMemory` objects Treadle has.
  mutable std::atomic<uint32_t> allocations = 0;
  VkDescriptorSetLayout set_layout = VK_NULL_HANDLE;
  VkPipelineLayout pipeline_layout = VK_NULL_HANDLE;
  TREADLE_VULKAN_DEVICE_FUNCTIONS(TREADLE_VULKAN_MEMBER)

 private:
  void create_device();

  std::mutex own_mutex_;
  Cleanup cleanup_;
};

/// A buffer with memory of its own, or the user's.
class VulkanMemory final : public Memory {
 public:
  /// Null if there is not enough.
  static std::unique_ptr<VulkanMemory> allocate(const Context& vk, size_t bytes, Placement placement);
  static std::unique_ptr<VulkanMemory> adopt(const Context& vk, VkBuffer buffer);
  /// The set through which kernels read argument blocks from here, made on first use.
  VkDescriptorSet block_set(const Context& vk) const;

  VkBuffer buffer = VK_NULL_HANDLE;
  /// Where `address` lies in the buffer.
  VkDeviceSize start = 0;

 private:
  mutable VkDescriptorSet set_ = VK_NULL_HANDLE;
  mutable Cleanup cleanup_;
};

/// Where a range of a `VulkanMemory` lies.
inline VulkanBuffer locate(const Range& range) {
  const auto& memory = static_cast<const VulkanMemory&>(*range.memory);
  return {memory.buffer, memory.start + range.offset, range.bytes};
}

/// A compute pipeline.
class VulkanProgram final : public Program {
 public:
  VulkanProgram(const Context& vk, const KernelInfo& info, const bundle::Image& image, uint32_t shared_bytes);
  VkPipeline pipeline = VK_NULL_HANDLE;

 private:
  Cleanup cleanup_;
};

}  // namespace treadle::detail::vulkan
