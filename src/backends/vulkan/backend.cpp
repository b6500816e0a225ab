// The Vulkan back end: one queue, whose batches count up a timeline semaphore.
#include "backends/vulkan/backend.hpp"

#include <algorithm>
#include <deque>
#include <experimental/scope>

#include <treadle/error.hpp>

#include "backends/vulkan/encoder.hpp"

namespace treadle::detail::vulkan {
namespace {

struct Point final : Fence {
  Point(const Context& vk, VkSemaphore timeline, uint64_t value) : vk(vk), timeline(timeline), value(value) {}
  bool done() override {
    uint64_t reached = 0;
    check(vk.vkGetSemaphoreCounterValue(vk.device, timeline, &reached), "running commands");
    return reached >= value;
  }
  void wait() override {
    VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &timeline, &value};
    VkResult result = VK_TIMEOUT;
    while (result == VK_TIMEOUT) result = vk.vkWaitSemaphores(vk.device, &info, UINT64_MAX);
    check(result, "running commands");
  }
  const Context& vk;
  VkSemaphore timeline;
  uint64_t value;
};

struct Replay final : Prepared {
  Cleanup cleanup;
  VkQueryPool timers = VK_NULL_HANDLE;
  /// From a pool of their own, so that any thread may free them.
  std::vector<VkCommandBuffer> batches;
};

/// Calls `visit(commands, is_last)` for each run of commands between cuts, and once if there are none.
void for_each_batch(std::span<const Command> rest, auto visit) {
  do {
    size_t count = rest.empty() ? 0 : std::ranges::find(rest.subspan(1), true, &Command::cut) - rest.begin();
    visit(rest.first(count), count == rest.size());
    rest = rest.subspan(count);
  } while (!rest.empty());
}

class VulkanBackend final : public Backend {
 public:
  explicit VulkanBackend(std::unique_ptr<Context> opened)
      : Backend({.barriers = true, .free_fences = true, .blocks_on_device = true, .sized_programs = true}),
        context(std::move(opened)),
        transient_pool_(make_pool(
            cleanup_, VK_COMMAND_POOL_CREATE_TRANSIENT_BIT | VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT)) {
    VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr, VK_SEMAPHORE_TYPE_TIMELINE};
    timeline_ = vk_.make(cleanup_, vk_.vkCreateSemaphore, vk_.vkDestroySemaphore,
                         {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});
    boundary_ = record(make_buffer(transient_pool_), VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                       [&](VkCommandBuffer buffer) { place_barrier(vk_, buffer, Barrier::boundary); });
  }

  std::unique_ptr<Memory> allocate(size_t bytes, Placement placement) override {
    return VulkanMemory::allocate(vk_, bytes, placement);
  }

  std::unique_ptr<Program> load(const KernelInfo& info, const bundle::Image& image, uint32_t shared_bytes) override {
    return std::make_unique<VulkanProgram>(vk_, info, image, shared_bytes);
  }

  void submit(const Submission& submission) override {
    Script& script = submission.script;
    if (!script.prepared && (script.timestamps != 0 || script.runs != 0)) script.prepared = prepare(script);
    script.runs == 0 ? run_first(submission) : run_again(submission);
  }

  std::shared_ptr<Fence> fence() override { return std::make_shared<Point>(vk_, timeline_, submitted_); }

  double seconds_between(const Script& script, uint32_t from, uint32_t to) override {
    if (!timers_of(script)) throw Unsupported("a timestamp", "timestampValidBits", "a queue that has some", "none");
    auto ticks = [&](uint32_t index) {
      uint64_t value = 0;
      check(vk_.vkGetQueryPoolResults(vk_.device, timers_of(script), index, 1, sizeof value, &value, sizeof value,
                                      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
            "reading timestamps");
      return value;
    };
    // The counter wraps at its own width.
    uint32_t spare_bits = 64 - vk_.adapter.timestamp_bits;
    int64_t elapsed = static_cast<int64_t>((ticks(to) - ticks(from)) << spare_bits) >> spare_bits;
    return static_cast<double>(elapsed) * vk_.adapter.timestamp_seconds;
  }

  void embed(const Submission& submission, VkCommandBuffer target, const Range& finished) const {
    Script& script = submission.script;
    script.prepared = prepare(script);
    Encoder encoder(vk_, script, timers_of(script), target);
    encoder.barrier(Barrier::boundary);
    encode_start(encoder, submission, 0, script.block_bytes());
    encoder.encode(script.commands);
    encoder.encode(std::array{Command{.action = Fill{finished, ~0U}, .barrier = true}});
    encoder.barrier(Barrier::boundary);
  }

  const std::unique_ptr<Context> context;

 private:
  static VkQueryPool timers_of(const Script& script) {
    return script.prepared ? static_cast<const Replay&>(*script.prepared).timers : VK_NULL_HANDLE;
  }

  std::unique_ptr<Replay> prepare(const Script& script) const {
    auto replay = std::make_unique<Replay>();
    if (script.timestamps != 0 && vk_.adapter.timestamp_bits != 0)
      replay->timers = vk_.make(replay->cleanup, vk_.vkCreateQueryPool, vk_.vkDestroyQueryPool,
                                {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                 .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                 .queryCount = script.timestamps});
    return replay;
  }

  /// Most scripts run only once, so the first run goes through command buffers that are then used for others.
  void run_first(const Submission& submission) {
    Script& script = submission.script;
    for_each_batch(script.commands, [&](std::span<const Command> commands, bool is_last) {
      send({record_transient(script, [&](Encoder& encoder) {
        if (commands.data() == script.commands.data()) encode_start(encoder, submission, 0, script.block_bytes());
        encoder.encode(commands);
        if (is_last) encoder.barrier(Barrier::to_host);
      })});
    });
  }

  void run_again(const Submission& submission) {
    Script& script = submission.script;
    auto& replay = static_cast<Replay&>(*script.prepared);
    if (replay.batches.empty()) {
      VkCommandPool pool = make_pool(replay.cleanup, 0);
      std::vector<VkCommandBuffer> batches;
      for_each_batch(script.commands, [&](std::span<const Command> commands, bool is_last) {
        batches.push_back(
            record(make_buffer(pool), VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, [&](VkCommandBuffer buffer) {
              Encoder encoder(vk_, script, replay.timers, buffer);
              encoder.encode(commands);
              if (is_last) encoder.barrier(Barrier::to_host);
            }));
      });
      replay.batches = std::move(batches);
    }

    size_t first = 0, last = 0;
    if (!submission.changed.empty()) {
      auto [low, high] = std::ranges::minmax(submission.changed);
      const auto& final_launch = std::get<Launch>(script.commands[high].action);
      first = std::get<Launch>(script.commands[low].action).block;
      last = final_launch.block + final_launch.program->info.block_bytes;
    }
    std::span rest(replay.batches);
    if (submission.barrier || !submission.prelude.empty() || last != 0) {
      VkCommandBuffer start = record_transient(script, [&](Encoder& encoder) {
        // The last run may still be using the blocks and the fault slot.
        if (!submission.prelude.empty() || last != 0) encoder.barrier(Barrier::full);
        encode_start(encoder, submission, first, last);
      });
      send({start, rest.front()});
      rest = rest.subspan(1);
    }
    for (VkCommandBuffer batch : rest) send({batch});
  }

  /// What comes before the script: the prelude, the blocks from byte `first` up to `last`, and a barrier.
  static void encode_start(Encoder& encoder, const Submission& submission, size_t first, size_t last) {
    encoder.encode(submission.prelude);
    encoder.upload_blocks(first, last);
    if (submission.barrier)
      encoder.barrier(Barrier::full);
    else if (!submission.prelude.empty() || first != last)
      encoder.barrier(Barrier::after_transfers);
  }

  VkCommandPool make_pool(Cleanup& cleanup, VkCommandPoolCreateFlags flags) const {
    return vk_.make(cleanup, vk_.vkCreateCommandPool, vk_.vkDestroyCommandPool,
                    {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, flags, vk_.adapter.queue_family});
  }

  VkCommandBuffer make_buffer(VkCommandPool pool) const {
    VkCommandBufferAllocateInfo request{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                        VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer buffer = VK_NULL_HANDLE;
    check(vk_.vkAllocateCommandBuffers(vk_.device, &request, &buffer), "recording commands");
    return buffer;
  }

  /// Has `fill` record `buffer`, which is ended even if that throws: only then may it be begun again.
  VkCommandBuffer record(VkCommandBuffer buffer, VkCommandBufferUsageFlags usage,
                         const std::function<void(VkCommandBuffer)>& fill) const {
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, usage};
    check(vk_.vkBeginCommandBuffer(buffer, &begin), "recording commands");
    std::experimental::scope_exit abandon([&] { vk_.vkEndCommandBuffer(buffer); });
    fill(buffer);
    abandon.release();
    check(vk_.vkEndCommandBuffer(buffer), "recording commands");
    return buffer;
  }

  /// A command buffer for the next `send`, with what `fill` encodes.
  VkCommandBuffer record_transient(Script& script, const std::function<void(Encoder&)>& fill) {
    VkCommandBuffer buffer = VK_NULL_HANDLE;
    if (!transient_.empty() && Point(vk_, timeline_, transient_.front().until).done()) {
      buffer = transient_.front().buffer;
      transient_.pop_front();
    } else {
      buffer = make_buffer(transient_pool_);
    }
    transient_.push_back({buffer, submitted_ + 1});
    return record(buffer, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT, [&](VkCommandBuffer begun) {
      Encoder encoder(vk_, script, timers_of(script), begun);
      fill(encoder);
    });
  }

  void send(std::vector<VkCommandBuffer> buffers) {
    // The runtime's own barriers know nothing of the user's work.
    if (vk_.is_shared) buffers.insert(buffers.begin(), boundary_), buffers.push_back(boundary_);
    uint64_t value = submitted_ + 1;
    VkTimelineSemaphoreSubmitInfo timeline{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                           .signalSemaphoreValueCount = 1,
                                           .pSignalSemaphoreValues = &value};
    VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                      .pNext = &timeline,
                      .commandBufferCount = static_cast<uint32_t>(buffers.size()),
                      .pCommandBuffers = buffers.data(),
                      .signalSemaphoreCount = 1,
                      .pSignalSemaphores = &timeline_};
    const std::lock_guard lock(*vk_.queue_mutex);
    check(vk_.vkQueueSubmit(vk_.queue, 1, &info, VK_NULL_HANDLE), "submitting commands");
    submitted_ = value;
  }

  struct Transient {
    VkCommandBuffer buffer;
    /// The timeline's value once it is free again.
    uint64_t until;
  };

  const Context& vk_ = *context;
  Cleanup cleanup_;
  VkCommandPool transient_pool_;
  std::deque<Transient> transient_;
  VkCommandBuffer boundary_ = VK_NULL_HANDLE;
  VkSemaphore timeline_ = VK_NULL_HANDLE;
  uint64_t submitted_ = 0;
};

}  // namespace

std::unique_ptr<Backend> open(std::unique_ptr<Context> context) {
  return std::make_unique<VulkanBackend>(std::move(context));
}

Context& context_of(Backend& backend) { return *static_cast<VulkanBackend&>(backend).context; }

void embed(Backend& backend, const Submission& submission, VkCommandBuffer target, const Range& finished) {
  static_cast<const VulkanBackend&>(backend).embed(submission, target, finished);
}

}  // namespace treadle::detail::vulkan
