#include "backends/vulkan/encoder.hpp"

#include <algorithm>
#include <vector>

namespace treadle::detail::vulkan {
namespace {

/// The most that vkCmdUpdateBuffer takes.
constexpr size_t update_bytes = 65536;

VkBuffer buffer_of(const Range& range) { return locate(range).buffer; }
VkDeviceSize offset_of(const Range& range) { return locate(range).offset; }

}  // namespace

void place_barrier(const Context& vk, VkCommandBuffer buffer, Barrier kind) {
  VkPipelineStageFlags before =
      VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  VkPipelineStageFlags after = before;
  VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                         VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  switch (kind) {
    case Barrier::full: break;
    case Barrier::between_commands:
      before = after = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
      memory.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
      memory.dstAccessMask = memory.srcAccessMask | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
      break;
    case Barrier::after_transfers: before = VK_PIPELINE_STAGE_TRANSFER_BIT; break;
    case Barrier::to_host: after = VK_PIPELINE_STAGE_HOST_BIT; break;
    case Barrier::boundary: before = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, after = before | VK_PIPELINE_STAGE_HOST_BIT;
  }
  vk.vkCmdPipelineBarrier(buffer, before, after, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

// Only making the set can fail, so a command buffer gets all of a script or none.
Encoder::Encoder(const Context& vk, Script& script, VkQueryPool timers, VkCommandBuffer buffer)
    : vk_(vk), script_(script), timers_(timers), buffer_(buffer) {
  if (!script.blocks.empty()) blocks_ = static_cast<const VulkanMemory&>(*script.device_blocks.memory).block_set(vk);
}

void Encoder::upload_blocks(size_t first, size_t last) {
  const Range& blocks = script_.device_blocks;
  for (; first < last; first += update_bytes)
    vk_.vkCmdUpdateBuffer(buffer_, buffer_of(blocks), offset_of(blocks) + first, std::min(update_bytes, last - first),
                          script_.block(first));
}

void Encoder::encode(std::span<const Command> commands) {
  std::vector<Command> sorted;
  if (!std::ranges::is_sorted(commands, {}, &Command::stage)) {
    sorted.assign_range(commands);
    std::ranges::stable_sort(sorted, {}, &Command::stage);
    commands = sorted;
  }
  for (const Command& command : commands) {
    if (command.barrier) barrier(Barrier::between_commands);
    std::visit([&](const auto& action) { encode(action); }, command.action);
  }
}

void Encoder::encode(const Launch& launch) {
  VkPipeline pipeline = static_cast<const VulkanProgram*>(launch.program)->pipeline;
  if (pipeline != bound_) vk_.vkCmdBindPipeline(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, bound_ = pipeline);
  Range block = script_.device_blocks.part(launch.block, launch.counts.bytes);
  auto offset = static_cast<uint32_t>(block.offset);
  vk_.vkCmdBindDescriptorSets(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, vk_.pipeline_layout, 0, 1, &blocks_, 1, &offset);
  if (launch.counts.bytes == 0) return vk_.vkCmdDispatch(buffer_, launch.groups[0], launch.groups[1], launch.groups[2]);

  // The kernel reads the counts from the start of its block, which its last run may still be reading. So does the
  // dispatch, since the kernel may write the buffer that they were in.
  barrier(Barrier::full);
  encode(Copy{launch.counts, block});
  barrier(Barrier::after_transfers);
  vk_.vkCmdDispatchIndirect(buffer_, buffer_of(block), offset_of(block));
}

void Encoder::encode(const Copy& copy) {
  VkBufferCopy region{offset_of(copy.source), offset_of(copy.destination), copy.source.bytes};
  vk_.vkCmdCopyBuffer(buffer_, buffer_of(copy.source), buffer_of(copy.destination), 1, &region);
}

void Encoder::encode(const Fill& fill) {
  const Range& range = fill.destination;
  vk_.vkCmdFillBuffer(buffer_, buffer_of(range), offset_of(range), range.bytes, fill.word);
}

void Encoder::encode(Stamp stamp) {
  if (!timers_) return;
  if (stamp.index == 0) vk_.vkCmdResetQueryPool(buffer_, timers_, 0, script_.timestamps);
  vk_.vkCmdWriteTimestamp(buffer_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timers_, stamp.index);
}

}  // namespace treadle::detail::vulkan
