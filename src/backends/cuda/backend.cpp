// The CUDA back end: one stream in the device's primary context, whose order makes barriers needless.
#include <algorithm>
#include <cstring>
#include <optional>

#include <treadle/error.hpp>
#include <treadle/interop.hpp>

#include "backends/cuda/driver.hpp"
#include "backends/cuda/graph.hpp"
#include "backends/cuda/program.hpp"
#include "runtime/lifetime.hpp"
#include "runtime/queue.hpp"
#include "runtime/tensor_map.hpp"

namespace treadle::detail {
namespace cuda {
namespace {

struct CudaMemory final : Memory {
  Cleanup cleanup;
};

CUevent make_event(Cleanup& cleanup, CUcontext context, unsigned flags) {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, flags), "making an event");
  own(cleanup, context, driver().cuEventDestroy, event);
  return event;
}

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
  CudaBackend(CUdevice device, const DeviceInfo& info)
      : Backend({}),
        device_(device),
        limits_(info.limits),
        overlaps_(info.features.has(Feature::sm_90a) && cu_.add_edges) {
    check(cu_.cuDevicePrimaryCtxRetain(&context, device), "opening the device");
    cleanup_.add([device] { driver().cuDevicePrimaryCtxRelease(device); });
    Current current(context);
    check(cu_.cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "opening the device");
    own(cleanup_, context, cu_.cuStreamDestroy, stream_);
    handover_ = make_event(cleanup_, context, CU_EVENT_DISABLE_TIMING);
  }

  std::unique_ptr<Memory> allocate(size_t bytes, Placement placement) override {
    Current current(context);
    auto memory = std::make_unique<CudaMemory>();
    CUdeviceptr address = 0;
    void* host = nullptr;
    CUresult result = placement == Placement::device ? cu_.cuMemAlloc(&address, bytes)
                                                     : cu_.cuMemHostAlloc(&host, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check(result, "allocating memory");
    if (host) {
      own(memory->cleanup, context, cu_.cuMemFreeHost, host);
      check(cu_.cuMemHostGetDevicePointer(&address, host, 0), "allocating memory");
    } else {
      own(memory->cleanup, context, cu_.cuMemFree, address);
    }
    memory->address = address;
    memory->host = static_cast<std::byte*>(host);
    return memory;
  }

  std::unique_ptr<Program> load(const KernelInfo& info, const bundle::Image& image, uint32_t) override {
    Current current(context);
    return std::make_unique<CudaProgram>(info, image, context, limits_, overlaps_);
  }

  void submit(const Submission& submission) override {
    Current current(context);
    Script& script = submission.script;
    if (!script.prepared && (script.timestamps != 0 || script.runs != 0)) {
      auto replay = std::make_unique<Replay>();
      for (uint32_t i = 0; i < script.timestamps; ++i)
        replay->timers.push_back(make_event(replay->cleanup, context, CU_EVENT_DEFAULT));
      script.prepared = std::move(replay);
    }
    enqueue(script, submission.prelude);

    auto* replay = static_cast<Replay*>(script.prepared.get());
    if (replay && replay->graph)
      replay->graph->update(script, submission.changed);
    else if (script.runs != 0 && suits_graph(script))
      replay->graph.emplace(script, replay->timers, context);
    else
      return enqueue(script, script.commands);
    replay->graph->launch(stream_);
  }

  std::shared_ptr<Fence> fence() override {
    Current current(context);
    // Fences finish in order, so if the oldest is still in use then so are the rest.
    if (events_.empty() || events_.front().use_count() > 1) {
      events_.push_back(std::make_shared<Event>(context));
    } else {
      events_.push_back(std::move(events_.front()));
      events_.pop_front();
    }
    check(cu_.cuEventRecord(events_.back()->event, stream_), "running commands");
    return events_.back();
  }

  double seconds_between(const Script& script, uint32_t from, uint32_t to) override {
    Current current(context);
    const auto& timers = static_cast<const Replay&>(*script.prepared).timers;
    float milliseconds = 0;
    check(cu_.cuEventElapsedTime(&milliseconds, timers[from], timers[to]), "reading timestamps");
    return milliseconds / 1e3;
  }

  std::unique_ptr<Backend> open_sibling(const DeviceInfo& info) override { return open(device_, info); }

  CUstream stream() const { return stream_; }

  /// Makes `later` wait for what `earlier` holds now.
  void order(CUstream earlier, CUstream later) {
    // At exit, other libraries hand memory back after the driver has gone.
    if (!drivers_alive()) return;
    Current current(context);
    std::lock_guard lock(handover_mutex_);
    check(cu_.cuEventRecord(handover_, earlier), "ordering streams");
    check(cu_.cuStreamWaitEvent(later, handover_, 0), "ordering streams");
  }

  CUcontext context = nullptr;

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
  CUdevice device_;
  Limits limits_;
  bool overlaps_;
  Cleanup cleanup_;
  CUstream stream_ = nullptr;
  std::deque<std::shared_ptr<Event>> events_;
  std::mutex handover_mutex_;
  CUevent handover_ = nullptr;
};

CudaBackend& backend_of(const Device& device) {
  if (!device.features().has(Feature::cuda)) throw Unsupported("a stream", "a CUDA device", "cuda", device.info().id);
  return static_cast<CudaBackend&>(device.queue()->backend());
}

}  // namespace

std::unique_ptr<Backend> open(CUdevice device, const DeviceInfo& info) {
  return std::make_unique<CudaBackend>(device, info);
}

}  // namespace cuda

TensorMap encode_tensor_map(const AnyBuffer& buffer, const TensorLayout& layout) {
  const Region& region = buffer.region();
  if (!region.storage || !region.storage->queue->info.features.has(Feature::sm_90a))
    throw Unsupported("a tensor map", "sm_90a", "a buffer on a device with sm_90a",
                      region.storage ? region.storage->queue->info.id : "an empty buffer");
  size_t rank = layout.extents.size();
  cuuint32_t steps[] = {1, 1, 1, 1, 1};
  const bool windows = !layout.steps.empty();
  if (rank == 0 || rank > std::size(steps) || layout.strides.size() + 1 != rank ||
      layout.box.size() != (windows ? 2 : rank))
    throw Error(
        "a tensor map has one to five axes, each with an extent and a box, and all but the first with a stride");
  if (windows &&
      (layout.steps.size() + 2 != rank || layout.lower.size() + 2 != rank || layout.upper.size() + 2 != rank))
    throw Error("a tensor map of windows has a step and two bounds for each axis but the first and the last");
  std::ranges::copy(layout.steps, steps + 1);

  // A copy moves bits, so only the element's size matters.
  constexpr CUtensorMapDataType types[] = {CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                           CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  // Both enumerations start with "none", and then double from 32 and from 64 bytes.
  auto swizzle = static_cast<CUtensorMapSwizzle>(std::bit_width(layout.swizzle_bytes / 32));
  auto promotion = static_cast<CUtensorMapL2promotion>(std::bit_width(layout.promotion_bytes / 64));
  cuda::Current current(static_cast<cuda::CudaBackend&>(region.storage->queue->backend()).context);
  CUtensorMap map;
  const auto encode = [&](auto function, auto... box) {
    cuda::check(
        function(&map, types[std::countr_zero(size_of(layout.dtype))], rank, reinterpret_cast<void*>(region.address),
                 layout.extents.data(), rank > 1 ? layout.strides.data() : layout.extents.data(), box..., steps,
                 CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "making a tensor map");
  };
  if (windows)
    encode(cuda::driver().cuTensorMapEncodeIm2col, layout.lower.data(), layout.upper.data(), layout.box[0],
           layout.box[1]);
  else
    encode(cuda::driver().cuTensorMapEncodeTiled, layout.box.data());
  return std::bit_cast<TensorMap>(map);
}

}  // namespace treadle::detail

namespace treadle {

CudaStream cuda_stream(const Device& device) {
  return reinterpret_cast<CudaStream>(detail::cuda::backend_of(device).stream());
}

void order_after(const Device& device, CudaStream stream) {
  auto& backend = detail::cuda::backend_of(device);
  backend.order(reinterpret_cast<CUstream>(stream), backend.stream());
}

void order_before(const Device& device, CudaStream stream) {
  auto& backend = detail::cuda::backend_of(device);
  backend.order(backend.stream(), reinterpret_cast<CUstream>(stream));
}

}  // namespace treadle
