// The WebGPU back end. wgpu places the barriers, and a command buffer runs only once, so a replay keeps its bind
// groups.
#include <experimental/scope>

#include <treadle/error.hpp>

#include "backends/webgpu/program.hpp"
#include "backends/webgpu/transfers.hpp"

namespace treadle::detail::webgpu {
namespace {

/// The most that a query set may hold.
constexpr uint32_t most_queries = 4096;

struct Point final : Fence {
  explicit Point(Stream& stream) : stream(stream), batch(stream.last()) {}
  bool done() override { return stream.done(batch); }
  void wait() override { stream.wait(batch); }
  Stream& stream;
  WGPUSubmissionIndex batch;
};

struct Replay final : Prepared {
  /// One for each launch, in order.
  std::vector<Dispatch> dispatches;
  std::vector<Owned<WGPUQuerySet>> timers;
  Owned<WGPUBuffer> resolved;
  std::vector<uint64_t> ticks;
};

class WebgpuBackend final : public Backend {
 public:
  WebgpuBackend(const Adapter& adapter, Features features)
      : Backend({.barriers = true,
                 .free_fences = true,
                 .blocks_on_device = true,
                 .sized_programs = true,
                 .faults_by_copy = true,
                 .lone_blocks = true}),
        context_(adapter, features),
        stream_(context_),
        transfers_(context_, stream_) {}

  std::unique_ptr<Memory> allocate(size_t bytes, Placement placement) override {
    try {
      return context_.allocate(bytes, placement);
    } catch (const OutOfMemory&) {
      return nullptr;
    }
  }

  std::unique_ptr<Program> load(const KernelInfo& info, const bundle::Image& image, uint32_t shared_bytes) override {
    return image.native ? load_native(context_, info, image) : load_generated(context_, info, image, shared_bytes);
  }

  void submit(const Submission& submission) override {
    Script& script = submission.script;
    if (!script.prepared) script.prepared = prepare(script);
    const std::experimental::scope_fail discard([this] { stream_.discard(); });
    upload_blocks(submission);
    encode(submission, static_cast<Replay&>(*script.prepared));
  }

  std::shared_ptr<Fence> fence() override { return std::make_shared<Point>(stream_); }

  double seconds_between(const Script& script, uint32_t from, uint32_t to) override {
    if (!context_.has_timestamps) throw Unsupported("a timestamp", "timestamp-query", "an adapter that has it", "none");
    const auto& ticks = static_cast<const Replay&>(*script.prepared).ticks;
    const double nanoseconds_each = wgpu().QueueGetTimestampPeriod(context_.queue.get());
    return static_cast<double>(static_cast<int64_t>(ticks[to] - ticks[from])) * nanoseconds_each * 1e-9;
  }

 private:
  std::unique_ptr<Replay> prepare(Script& script) const {
    auto replay = std::make_unique<Replay>();
    for (const Command& command : script.commands)
      if (const auto* launch = std::get_if<Launch>(&command.action))
        replay->dispatches.push_back(
            static_cast<const WebgpuProgram*>(launch->program)
                ->prepare(script.block(launch->block), script.device_blocks.part(launch->block, 0)));
    if (script.timestamps == 0 || !context_.has_timestamps) return replay;
    for (uint32_t first = 0; first < script.timestamps; first += most_queries) {
      const WGPUQuerySetDescriptor timers{.type = WGPUQueryType_Timestamp,
                                          .count = std::min(script.timestamps - first, most_queries)};
      replay->timers.emplace_back(wgpu().DeviceCreateQuerySet(context_.device.get(), &timers));
    }
    replay->ticks.resize(script.timestamps);
    replay->resolved = context_.make_buffer(std::span(replay->ticks).size_bytes(),
                                            WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc);
    return replay;
  }

  void upload_blocks(const Submission& submission) const {
    Script& script = submission.script;
    if (script.blocks.empty() || (script.runs != 0 && submission.changed.empty())) return;
    stream_.write(buffer_of(script.device_blocks), script.device_blocks.offset, script.block(0), script.block_bytes());
  }

  void encode(const Submission& submission, Replay& replay) {
    auto next = replay.dispatches.cbegin();
    const Overloaded add{[&](const Launch& launch) { start(launch, *next++, submission.script.device_blocks); },
                         [&](const Copy& copy) { transfers_.copy(copy); },
                         [&](const Fill& fill) { transfers_.fill(fill); },
                         [&](Stamp stamp) { note_time(replay, stamp.index); }};
    for (const Command& command : submission.prelude) std::visit(add, command.action);
    for (const Command& command : submission.script.commands) {
      if (command.cut) stream_.send();
      std::visit(add, command.action);
    }
    transfers_.copy(submission.report);
    if (!replay.timers.empty()) read_times(replay);
    stream_.send();
  }

  void start(const Launch& launch, const Dispatch& dispatch, const Range& blocks) {
    const Range counts = blocks.part(launch.block, launch.counts.bytes);
    for (auto [place, word] : dispatch.patches)
      stream_.write(buffer_of(blocks), counts.offset + place, &word, sizeof word);
    // The kernel reads the counts from its block. So does the dispatch, since the kernel may write the buffer they were
    // in.
    transfers_.copy({launch.counts, counts});
    for (const Copy& copy : dispatch.before) transfers_.copy(copy);
    WGPUComputePassEncoder pass = stream_.pass(dispatch.bound);
    if (counts.bytes != 0)
      wgpu().ComputePassEncoderDispatchWorkgroupsIndirect(pass, buffer_of(counts), counts.offset);
    else
      wgpu().ComputePassEncoderDispatchWorkgroups(pass, launch.groups[0], launch.groups[1], launch.groups[2]);
    for (const Copy& copy : dispatch.after) transfers_.copy(copy);
  }

  // The standard notes the time only at the ends of a pass.
  void note_time(const Replay& replay, uint32_t index) {
    if (replay.timers.empty()) return;
    const WGPUComputePassTimestampWrites at_end{replay.timers[index / most_queries].get(),
                                                WGPU_QUERY_SET_INDEX_UNDEFINED, index % most_queries};
    const WGPUComputePassDescriptor descriptor{.timestampWrites = &at_end};
    const Owned<WGPUComputePassEncoder> pass(wgpu().CommandEncoderBeginComputePass(stream_.encoder(), &descriptor));
    wgpu().ComputePassEncoderEnd(pass.get());
  }

  void read_times(Replay& replay) {
    for (size_t first = 0; first < replay.ticks.size(); first += most_queries)
      wgpu().CommandEncoderResolveQuerySet(stream_.encoder(), replay.timers[first / most_queries].get(), 0,
                                           std::min<size_t>(replay.ticks.size() - first, most_queries),
                                           replay.resolved.get(), first * sizeof(uint64_t));
    stream_.read(replay.resolved.get(), 0, std::as_writable_bytes(std::span(replay.ticks)));
  }

  Context context_;
  Stream stream_;
  Transfers transfers_;
};

}  // namespace

std::unique_ptr<Backend> open(const Adapter& adapter, Features features) {
  return std::make_unique<WebgpuBackend>(adapter, features);
}

}  // namespace treadle::detail::webgpu
