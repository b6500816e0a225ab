// The CUDA back end: one stream, whose order makes barriers needless.
#include <algorithm>
#include <deque>
#include <optional>

#include <treadle/error.hpp>

#include "backends/cuda/graph.hpp"
#include "backends/cuda/program.hpp"
#include "backends/cuda/stream.hpp"

namespace treadle::detail::cuda {
namespace {

struct CudaMemory final : Memory {
  Cleanup cleanup;
};

struct Event final : Fence {
  explicit Event(CUcontext context) : context(context), event(make_event(cleanup, context, CU_EVENT_DISABLE_TIMING)) {}
  bool done() override {
    Current current(context);
    CUresult result = driver().cuEventQuery(event);
    if (result != CUDA_ERROR_NOT_READY) check(result, "running commands");
    return result == CUDA_SUCCESS;
  }
  void wait() override {
    Current current(context);
    check(driver().cuEventSynchronize(event), "running commands");
  }
  Cleanup cleanup;
  CUcontext context;
  CUevent event;
};

struct Replay final : Prepared {
  Cleanup cleanup;
  std::vector<CUevent> timers;
  std::optional<Graph> graph;
};

/// A graph of one node gains nothing, and the host has a part in an indirect launch.
bool suits_graph(const Script& script) {
  return script.commands.size() > 1 && std::ranges::none_of(script.commands, [](const Command& command) {
           auto* launch = std::get_if<Launch>(&command.action);
           return launch && launch->counts.bytes != 0;
         });
}

class CudaBackend final : public Backend {
 public:
  // A fence that was placed only when someone waited would also wait for what the user had put in the stream by then.
  CudaBackend(std::unique_ptr<Stream> opened, const DeviceInfo& info)
      : Backend({.free_fences = opened->is_joined}),
        stream(std::move(opened)),
        limits_(info.limits),
        overlaps_(info.features.has(Feature::sm_90a) && cu_.add_edges) {}

  std::unique_ptr<Memory> allocate(size_t bytes, Placement placement) override {
    Current current(context_);
    auto memory = std::make_unique<CudaMemory>();
    CUdeviceptr address = 0;
    void* host = nullptr;
    CUresult result = placement == Placement::device ? cu_.cuMemAlloc(&address, bytes)
                                                     : cu_.cuMemHostAlloc(&host, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check(result, "allocating memory");
    if (host) {
      own(memory->cleanup, context_, cu_.cuMemFreeHost, host);
      check(cu_.cuMemHostGetDevicePointer(&address, host, 0), "allocating memory");
    } else {
      own(memory->cleanup, context_, cu_.cuMemFree, address);
    }
    memory->address = address;
    memory->host = static_cast<std::byte*>(host);
    return memory;
  }

  std::unique_ptr<Program> load(const KernelInfo& info, const bundle::Image& image, uint32_t) override {
    Current current(context_);
    return std::make_unique<CudaProgram>(info, image, context_, limits_, overlaps_);
  }

  void submit(const Submission& submission) override {
    Current current(context_);
    if (stream->is_joined) stream->refuse_capture();
    Script& script = submission.script;
    if (!script.prepared && (script.timestamps != 0 || script.runs != 0)) {
      auto replay = std::make_unique<Replay>();
      for (uint32_t i = 0; i < script.timestamps; ++i)
        replay->timers.push_back(make_event(replay->cleanup, context_, CU_EVENT_DEFAULT));
      script.prepared = std::move(replay);
    }
    enqueue(script, submission.prelude);

    auto* replay = static_cast<Replay*>(script.prepared.get());
    if (replay && replay->graph)
      replay->graph->update(script, submission.changed);
    else if (script.runs != 0 && suits_graph(script))
      replay->graph.emplace(script, replay->timers, context_);
    else
      return enqueue(script, script.commands);
    replay->graph->launch(stream_);
  }

  std::shared_ptr<Fence> fence() override {
    Current current(context_);
    // Fences finish in order, so if the oldest is still in use then so are the rest.
    if (events_.empty() || events_.front().use_count() > 1) {
      events_.push_back(std::make_shared<Event>(context_));
    } else {
      events_.push_back(std::move(events_.front()));
      events_.pop_front();
    }
    check(cu_.cuEventRecord(events_.back()->event, stream_), "running commands");
    return events_.back();
  }

  double seconds_between(const Script& script, uint32_t from, uint32_t to) override {
    Current current(context_);
    const auto& timers = static_cast<const Replay&>(*script.prepared).timers;
    float milliseconds = 0;
    check(cu_.cuEventElapsedTime(&milliseconds, timers[from], timers[to]), "reading timestamps");
    return milliseconds / 1e3;
  }

  std::unique_ptr<Backend> open_sibling(const DeviceInfo& info) override {
    return stream->is_joined ? nullptr : open(std::make_unique<Stream>(stream->device), info);
  }

  const std::unique_ptr<Stream> stream;

 private:
  void enqueue(Script& script, std::span<const Command> commands) {
    Overloaded issue{
        [&](const Launch& launch) {
          launch.counts.bytes == 0 ? start(launch, script.block(launch.block))
                                   : start_indirect(launch, script.block(launch.block));
        },
        [&](const Copy& copy) {
          check(cu_.cuMemcpyAsync(copy.destination.address(), copy.source.address(), copy.source.bytes, stream_),
                "copying");
        },
        [&](const Fill& fill) {
          size_t words = fill.destination.bytes / sizeof fill.word;
          check(cu_.cuMemsetD32Async(fill.destination.address(), fill.word, words, stream_), "filling");
        },
        [&](Stamp stamp) {
          check(cu_.cuEventRecord(static_cast<Replay&>(*script.prepared).timers[stamp.index], stream_), "timing");
        }};
    for (const Command& command : commands) std::visit(issue, command.action);
  }

  void start(const Launch& launch, void* block) {
    auto p = kernel_params(launch, &block);
    CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = 1;
    bool overlaps = static_cast<const CudaProgram*>(launch.program)->overlaps;
    CUlaunchConfig config{p.gridDimX,  p.gridDimY,       p.gridDimZ, p.blockDimX, p.blockDimY,
                          p.blockDimZ, p.sharedMemBytes, stream_,    &early,      overlaps ? 1U : 0U};
    check(cu_.cuLaunchKernelEx(&config, p.func, p.kernelParams, nullptr), "launching a kernel");
  }

  /// CUDA takes a launch's size only from the host, so this waits for the counts.
  void start_indirect(Launch launch, std::byte* block) {
    auto& header = *reinterpret_cast<abi::Header*>(block);
    check(cu_.cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(&header.group_count), launch.counts.address(),
                            sizeof header.group_count, stream_),
          "reading a launch's size");
    check(cu_.cuStreamSynchronize(stream_), "running commands");
    for_each_part(header.group_count, limits_.group_count, [&](auto first, auto groups) {
      header.first_group = first;
      launch.groups = groups;
      start(launch, block);
    });
  }

  const Driver& cu_ = driver();
  CUcontext context_ = stream->context;
  CUstream stream_ = stream->handle;
  Limits limits_;
  bool overlaps_;
  std::deque<std::shared_ptr<Event>> events_;
};

}  // namespace

std::unique_ptr<Backend> open(std::unique_ptr<Stream> stream, const DeviceInfo& info) {
  return std::make_unique<CudaBackend>(std::move(stream), info);
}

Stream& stream_of(Backend& backend) { return *static_cast<CudaBackend&>(backend).stream; }

}  // namespace treadle::detail::cuda
