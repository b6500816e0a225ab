// treadle/vulkan_interop.hpp.
#include <fmt/format.h>

#include <atomic>

#include <treadle/error.hpp>
#include <treadle/log.hpp>

#include "backends/vulkan/backend.hpp"
#include "runtime/adopt.hpp"
#include "runtime/lifetime.hpp"
#include "runtime/queue.hpp"

namespace treadle {
namespace detail::vulkan {
namespace {

void check_given(const char* operation, const char* argument, const void* handle) {
  if (!handle) throw ShapeError(operation, argument, "is null");
}

Adapter usable_adapter(const char* operation, const VulkanHandles& handles, const VkDeviceCreateInfo* created_with) {
  check_given(operation, "instance", handles.instance);
  check_given(operation, "physical_device", handles.physical_device);
  start_using_drivers();
  Adapter adapter(Instance(handles.instance, handles.api_version, handles.get_instance_proc_addr),
                  handles.physical_device, created_with, handles.queue_family);
  if (adapter.info.usable) return adapter;
  throw Unsupported(
      operation, "Vulkan features", "all that kernels need",
      fmt::format("{}{}: {}", adapter.info.name, created_with ? ", as it was created" : "", adapter.info.skipped));
}

Context& vulkan_context(const char* subject, Queue& queue) {
  if (!queue.info.features.has(Feature::vulkan)) throw Unsupported(subject, "a Vulkan device", "vulkan", queue.info.id);
  queue.check_process();
  return context_of(queue.backend());
}

}  // namespace
}  // namespace detail::vulkan

VulkanFeatures::VulkanFeatures(const VulkanHandles& handles, VkDeviceCreateInfo& info) {
  const auto adapter = detail::vulkan::usable_adapter("VulkanFeatures", handles, nullptr);
  storage_ = std::make_shared<detail::vulkan::FeatureRequest>(info, adapter.enabled, adapter.support);
}

Device join_vulkan(const VulkanHandles& handles, const VkDeviceCreateInfo& created_with, std::shared_ptr<void> owner) {
  using namespace detail::vulkan;
  check_given("join_vulkan", "device", handles.device);
  check_given("join_vulkan", "queue", handles.queue);
  const Adapter adapter = usable_adapter("join_vulkan", handles, &created_with);
  return detail::adopt_backend(adapter.info, open(std::make_unique<Context>(adapter, handles, std::move(owner))));
}

VulkanHandles vulkan_handles(const Device& device) {
  auto& vk = detail::vulkan::vulkan_context("vulkan_handles", *device.queue());
  // An empty submission puts the barrier after those that had none.
  if (!vk.is_shared.exchange(true)) device.submit(device.record());
  return {.instance = vk.adapter.instance.handle,
          .api_version = vk.adapter.instance.version,
          .physical_device = vk.adapter.handle,
          .device = vk.device,
          .queue = vk.queue,
          .queue_family = vk.adapter.queue_family,
          .queue_mutex = vk.queue_mutex,
          .get_instance_proc_addr = vk.adapter.instance.find};
}

AnyBuffer adopt(const Device& device, const VulkanBuffer& buffer, std::shared_ptr<void> owner) {
  using namespace detail::vulkan;
  const Context& vk = vulkan_context("adopting a VkBuffer", *device.queue());
  if (buffer.bytes == 0) return {};
  if (buffer.buffer == VK_NULL_HANDLE) throw ShapeError("adopt", "buffer", "is null");
  if (buffer.bytes == VK_WHOLE_SIZE)
    throw ShapeError("adopt", "bytes", "is VK_WHOLE_SIZE, and Vulkan does not tell a buffer's size");
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(vk.device, buffer.buffer, &needs);
  detail::check_range("adopt", "buffer", buffer.offset, buffer.bytes, needs.size);
  return detail::adopt_memory(device, VulkanMemory::adopt(vk, buffer.buffer), buffer.offset, buffer.bytes,
                              std::move(owner));
}

VulkanBuffer vulkan_buffer(const AnyBuffer& buffer) {
  if (buffer.empty()) return {};
  detail::vulkan::vulkan_context("vulkan_buffer", *buffer.region().storage->queue);
  return detail::vulkan::locate(detail::Place(buffer.region()).range);
}

/// A copy of a recording, which has argument blocks and a fault slot of its own.
class EmbeddedCommands::State {
 public:
  State(VkCommandBuffer target, const Commands& commands)
      : queue_(commands.device().queue()),
        has_clock_(detail::vulkan::vulkan_context("EmbeddedCommands", *queue_).adapter.timestamp_bits != 0),
        original_(commands.recording()),
        copy_(queue_->copy_of(*original_)),
        finished_(queue_->allocate(sizeof(uint32_t), detail::Placement::host), sizeof(uint32_t)) {
    take_finished();
    copy_->checked = original_->checked;
    queue_->hand_out(*copy_, [&](const detail::Submission& submission) {
      detail::vulkan::embed(queue_->backend(), submission, target, finished_.range);
    });
  }
  State(const State&) = delete;

  /// A fault that was never collected is left with the device. The destinations of reads may be gone.
  ~State() {
    if (!detail::drivers_alive() || !take_finished()) return;
    copy_->deliveries.clear();
    try {
      queue_->take_back(*copy_);
    } catch (const Error& error) {
      log_message(LogLevel::warning, error.what());
    }
  }

  void collect() {
    queue_->check_process();
    if (!take_finished()) throw Error("collect: the command buffer has not run to its end since it was last collected");
    std::vector<double> times;
    for (uint32_t stamp = 0; has_clock_ && stamp < copy_->timestamps; ++stamp)
      times.push_back(queue_->seconds_between(*copy_, 0, stamp));
    queue_->set_times(*original_, std::move(times));
    queue_->take_back(*copy_).wait();
  }

 private:
  bool take_finished() const {
    return std::atomic_ref(*reinterpret_cast<uint32_t*>(finished_.range.host())).exchange(0) != 0;
  }

  const std::shared_ptr<detail::Queue> queue_;
  const bool has_clock_;
  const std::shared_ptr<detail::Recording> original_, copy_;
  const detail::Place finished_;
};

EmbeddedCommands::EmbeddedCommands(VkCommandBuffer target, const Commands& commands) {
  detail::vulkan::check_given("EmbeddedCommands", "target", target);
  if (!commands.recording()) throw ShapeError("EmbeddedCommands", "commands", "were moved from");
  state_ = std::make_shared<State>(target, commands);
}

void EmbeddedCommands::collect() const {
  if (!state_) throw Error("these embedded commands were moved from");
  state_->collect();
}

}  // namespace treadle
