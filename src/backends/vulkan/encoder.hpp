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
  /// As both `full` and `to_host`, for work of any kind: it parts Treadle's commands from the user's.
  boundary,
};

/// Records a barrier.
void place_barrier(const Context& vk, VkCommandBuffer buffer, Barrier kind);

/// Adds a script's commands to a command buffer that has been begun.
class Encoder {
 public:
  /// `timers` has a query for each of the script's timestamps, unless the queue has no clock.
  Encoder(const Context& vk, Script& script, VkQueryPool timers, VkCommandBuffer buffer);

  void barrier(Barrier kind) { place_barrier(vk_, buffer_, kind); }
  /// Copies the script's argument blocks from byte `first` up to `last` to the device.
  void upload_blocks(size_t first, size_t last);
  void encode(std::span<const Command> commands);

 private:
  void encode(const Launch& launch);
  void encode(const Copy& copy);
  void encode(const Fill& fill);
  void encode(Stamp stamp);

  const Context& vk_;
  Script& script_;
  VkQueryPool timers_;
  VkCommandBuffer buffer_;
  VkDescriptorSet blocks_ = VK_NULL_HANDLE;
  VkPipeline bound_ = VK_NULL_HANDLE;
};

}  // namespace treadle::detail::vulkan
