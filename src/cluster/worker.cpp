// What runs in each of Ray's actors.
#include <fmt/format.h>
#include <oneapi/tbb/global_control.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <mutex>

#include <treadle/cluster/recipe.hpp>

#include "cluster/bridge/bridge.hpp"
#include "cluster/messages.hpp"
#include "cluster/placement.hpp"

namespace treadle::remote {
namespace {

/// Runs the items of one request, and notes those that come to nothing.
class Run {
 public:
  Run(Hosted& hosted, std::stop_token stop, Report& report)
      : hosted_(hosted), stop_(std::move(stop)), report_(report) {}

  /// Gathers the items into batches that fit the free memory.
  void all(const Request& request) {
    std::vector<size_t> batch;
    size_t held = 0;
    for (size_t item = 0; item < request.count; ++item) {
      const std::optional<size_t> bytes = admit(item);
      if (!bytes) continue;
      if (request.stateful || held + *bytes > report_.free_memory) execute(std::exchange(batch, {})), held = 0;
      batch.push_back(item);
      held += *bytes;
    }
    execute(batch);
    std::ranges::sort(report_.setbacks, {}, &Setback::item);
  }

 private:
  /// The memory that an item needs, if it can run here.
  std::optional<size_t> admit(size_t item) {
    try {
      if (Validation found = hosted_.validate(item); !found) throw InvalidInput(hosted_.operation().id(), found);
      const size_t bytes = hosted_.memory_requirements(item).total();
      if (bytes <= report_.free_memory) return bytes;
      const auto cause = fmt::format("it needs {} bytes, and its worker has {} free", bytes, report_.free_memory);
      report_.setbacks.push_back({Setback::Kind::too_large, item, cause, bytes});
    } catch (const std::exception& error) {
      report_.setbacks.push_back({Setback::Kind::invalid, item, error.what()});
    }
    return {};
  }

  /// If a batch throws, its items run one at a time to find which did.
  void execute(std::span<const size_t> items) {
    if (items.empty()) return;
    std::string cause = "it threw something that is not a std::exception";
    try {
      if (report_.ready && !stop_.stop_requested()) return hosted_.execute(items, stop_);
    } catch (const DeviceLost& error) {
      report_.ready = false;
      report_.error = error.what();
    } catch (const std::exception& error) {
      cause = error.what();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the cause says so
    }
    if (!report_.ready || stop_.stop_requested())
      for (size_t item : items) report_.setbacks.push_back({Setback::Kind::stopped, item});
    else if (items.size() == 1)
      report_.setbacks.push_back({Setback::Kind::threw, items[0], cause});
    else
      for (const size_t& item : items) execute({&item, 1});
  }

  Hosted& hosted_;
  std::stop_token stop_;
  Report& report_;
};

/// A process's one operation. Requests come on several threads, so that a stop can reach a run.
class Worker {
 public:
  std::string answer(std::string_view bytes, int gpu) {
    Decoder from(bytes);
    const auto request = from.next<Request>();
    if (request.kind == Request::Kind::stop) return stop(request.number), encode(Report{});

    std::lock_guard lock(turn_);
    // Only a new process gets a lost device back.
    if (device_lost_) std::_Exit(EXIT_FAILURE);
    Report report;
    try {
      if (request.kind == Request::Kind::start && !hosted_) start(from.next<Setup>(), gpu);
      if (request.kind == Request::Kind::close && hosted_) std::exchange(hosted_, nullptr)->operation().close();
      if (hosted_) report = describe(gpu);
      if (request.kind == Request::Kind::run && hosted_) return run(request, from, report);
    } catch (const std::exception& error) {
      report = {.error = error.what()};
    }
    return encode(report);
  }

 private:
  void start(const Setup& setup, int gpu) {
    if (gpu < 0) cores_.emplace(tbb::global_control::max_allowed_parallelism, setup.cores);
    device_ = Device::open(device_name(setup.backend, gpu));
    const DeviceInfo& info = device_->info();
    budget_ = setup.memory.value_or(info.memory_bytes);
    if (budget_ > info.memory_bytes) throw OutOfMemory(info.id, budget_);
    Decoder arguments(setup.arguments);
    auto made = AnyRecipe::named(setup.recipe).make(*device_, arguments);
    made->operation().initialize().wait();
    made->operation().warm_up().wait();
    hosted_ = std::move(made);
  }

  static std::string device_name(const std::string& backend, int gpu) {
    if (gpu < 0) return "cpu";
    const std::vector<DeviceInfo> gpus = local_gpus(backend);
    if (std::cmp_less(gpu, gpus.size())) return gpus[gpu].id;
    if (backend.empty()) return "cpu";
    throw Unsupported("a worker", "the GPU that Ray gave it", fmt::format("GPU {} of {}", gpu, backend),
                      fmt::format("{} GPUs", gpus.size()));
  }

  size_t free_memory() const { return budget_ - std::min(budget_, device_->memory().in_use); }

  Report describe(int gpu) const {
    char host[HOST_NAME_MAX + 1] = {};
    gethostname(host, HOST_NAME_MAX);
    return {.ready = true,
            .free_memory = free_memory(),
            .host = host,
            .device = device_->info().id,
            .process = getpid(),
            .gpu = gpu};
  }

  std::string run(const Request& request, Decoder& inputs, Report& report) {
    const auto began = std::chrono::steady_clock::now();
    hosted_->read_inputs(inputs, request.count);
    Run(*hosted_, begin_run(request.number), report).all(request);
    device_lost_ = !report.ready;
    report.free_memory = free_memory();
    report.seconds = Seconds(std::chrono::steady_clock::now() - began).count();
    Encoder to;
    to(report);
    hosted_->write_outputs(to);
    return to.take();
  }

  std::stop_token begin_run(uint64_t number) {
    std::lock_guard lock(stopping_);
    running_ = number;
    stop_ = {};
    if (running_ <= stopped_through_) stop_.request_stop();
    return stop_.get_token();
  }

  void stop(uint64_t number) {
    std::lock_guard lock(stopping_);
    stopped_through_ = std::max(stopped_through_, number);
    if (running_ <= stopped_through_) stop_.request_stop();
  }

  std::mutex turn_;
  std::optional<tbb::global_control> cores_;
  std::optional<Device> device_;
  std::unique_ptr<Hosted> hosted_;
  size_t budget_ = 0;
  bool device_lost_ = false;

  std::mutex stopping_;
  std::stop_source stop_;
  uint64_t running_ = 0, stopped_through_ = 0;
};

}  // namespace
}  // namespace treadle::remote

void treadle::bridge::treadle_serve(std::string_view request, int gpu, const Sink& answer) {
  // Never destroyed, since Ray may end the process during a run.
  static auto* const worker = new remote::Worker;
  answer(worker->answer(request, gpu));
}
