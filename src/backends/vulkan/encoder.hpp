// Commands written into a command buffer.
#pragma once

#include <span>

#include "backends/vulkan/context.hpp"

namespace treadle::detail::vulkan {

/// What a barrier orders.
enum class Barrier {
  /// Everything later waits for everything earlier.
  full,
  /// The same for buffers alone, not for argument blocks or indirect counts. On NVIDIA's driver it takes 3 µs less.
  between_commands,
  /// Everything later waits for earlier copies and fills, while earlier kernels run on.
  after_transfers,
  /// The host sees what was written.
  to_host,
};

/// Fills one command buffer.
class Encoder {
 public:
  /// `timers` has a query for each of the script's timestamps.
  Encoder(const Context& vk, Script& script, VkQueryPool timers, VkCommandBuffer buffer,
          VkCommandBufferUsageFlags usage);

  void barrier(Barrier kind);
  /// Copies the script's argument blocks from byte `first` up to `last` to the device.
  void upload_blocks(size_t first, size_t last);
  void encode(std::span<const Command> commands);
  VkCommandBuffer finish();

 private:
  void encode(const Launch& launch);
  void encode(const Copy& copy);
  void encode(const Fill& fill);
  void encode(Stamp stamp);

  const Context& vk_;
  Script& script_;
  VkQueryPool timers_;
  VkCommandBuffer buffer_;
  VkPipeline bound_ = VK_NULL_HANDLE;
};

}  // namespace treadle::detail::vulkan
