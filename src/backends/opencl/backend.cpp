// The OpenCL back end: one queue, whose order makes barriers needless.
#include <treadle/error.hpp>

#include "backends/opencl/program.hpp"

namespace treadle::detail::opencl {
namespace {

constexpr const char* running = "running commands";

/// The end of all that a queue holds so far.
struct Marker final : Fence {
  explicit Marker(cl_command_queue queue) {
    check(driver().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event), running);
    cleanup.add([this] { driver().clReleaseEvent(event); });
  }
  bool done() override {
    const auto state = value_from<cl_int>(driver().clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (state < 0) lost(state);
    return state == CL_COMPLETE;
  }
  void wait() override {
    if (const cl_int status = driver().clWaitForEvents(1, &event)) lost(status);
  }
  [[noreturn]] static void lost(cl_int status) {
    throw DeviceLost("OpenCL failed running commands: error " + std::to_string(status));
  }
  cl_event event = nullptr;
  Cleanup cleanup;
};

/// The stamps of a script's last run.
struct Timers final : Prepared {
  std::vector<std::unique_ptr<Marker>> markers;
};

class OpenclBackend final : public Backend {
 public:
  OpenclBackend(const Context& context, const Limits& limits)
      : Backend({.faults_by_copy = true}),
        context_(context),
        limits_(limits),
        allocator_(context),
        queue_(make(cleanup_, "opening the device", cl_.clReleaseCommandQueue, cl_.clCreateCommandQueue, context.handle,
                    context.device, cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE})) {}

  std::unique_ptr<Memory> allocate(size_t bytes, Placement placement) override {
    return allocator_.allocate(bytes, placement);
  }

  std::unique_ptr<Program> load(const KernelInfo& info, const bundle::Image& image, uint32_t) override {
    return std::make_unique<OpenclProgram>(info, image, context_);
  }

  void submit(const Submission& submission) override {
    Script& script = submission.script;
    if (!script.prepared && script.timestamps != 0) {
      auto timers = std::make_unique<Timers>();
      timers->markers.resize(script.timestamps);
      script.prepared = std::move(timers);
    }
    Overloaded issue{[&](const Launch& launch) { start(launch, script.block(launch.block)); },
                     [&](const Copy& command) { copy(command); }, [&](const Fill& command) { fill(command); },
                     [&](Stamp stamp) {
                       static_cast<Timers&>(*script.prepared).markers[stamp.index] = std::make_unique<Marker>(queue_);
                     }};
    for (const Command& command : submission.prelude) std::visit(issue, command.action);
    for (const Command& command : script.commands) std::visit(issue, command.action);
    if (submission.report.source.bytes != 0) copy(submission.report);
    check(cl_.clFlush(queue_), running);
  }

  std::shared_ptr<Fence> fence() override {
    auto marker = std::make_shared<Marker>(queue_);
    check(cl_.clFlush(queue_), running);
    return marker;
  }

  double seconds_between(const Script& script, uint32_t from, uint32_t to) override {
    const auto nanoseconds = [&](uint32_t index) {
      return value_from<cl_ulong>(cl_.clGetEventProfilingInfo,
                                  static_cast<const Timers&>(*script.prepared).markers[index]->event,
                                  CL_PROFILING_COMMAND_END);
    };
    return static_cast<double>(static_cast<int64_t>(nanoseconds(to) - nanoseconds(from))) / 1e9;
  }

 private:
  void copy(const Copy& command) {
    const auto& [from, to] = command;
    if (from.memory->host)
      check(cl_.clEnqueueWriteBuffer(queue_, buffer_of(to), CL_FALSE, to.offset, to.bytes, from.host(), 0, nullptr,
                                     nullptr),
            "copying");
    else if (to.memory->host)
      read(from, to.host(), CL_FALSE);
    else
      check(cl_.clEnqueueCopyBuffer(queue_, buffer_of(from), buffer_of(to), from.offset, to.offset, to.bytes, 0,
                                    nullptr, nullptr),
            "copying");
  }

  void read(const Range& from, void* to, cl_bool waits) {
    check(cl_.clEnqueueReadBuffer(queue_, buffer_of(from), waits, from.offset, from.bytes, to, 0, nullptr, nullptr),
          "copying");
  }

  void fill(const Fill& command) {
    const auto& [range, word] = command;
    check(cl_.clEnqueueFillBuffer(queue_, buffer_of(range), &word, sizeof word, range.offset, range.bytes, 0, nullptr,
                                  nullptr),
          "filling");
  }

  void start(const Launch& launch, std::byte* block) {
    const auto run = [&](const Launch& part) {
      static_cast<const OpenclProgram*>(part.program)->enqueue(queue_, part, block, allocator_);
    };
    if (launch.counts.bytes == 0) return run(launch);
    // OpenCL takes a launch's size only from the host, so this waits for the counts.
    auto& header = *reinterpret_cast<abi::Header*>(block);
    read(launch.counts.part(0, sizeof header.group_count), &header.group_count, CL_TRUE);
    for_each_part(header.group_count, limits_.group_count, [&](auto first, auto groups) {
      header.first_group = first;
      run({launch.program, launch.block, groups, launch.shared_bytes});
    });
  }

  const Driver& cl_ = driver();
  Context context_;
  Limits limits_;
  Allocator allocator_;
  Cleanup cleanup_;
  cl_command_queue queue_;
};

}  // namespace

std::unique_ptr<Backend> open(const Context& context, const Limits& limits) {
  return std::make_unique<OpenclBackend>(context, limits);
}

}  // namespace treadle::detail::opencl
