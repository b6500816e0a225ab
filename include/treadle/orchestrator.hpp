// Kernels on ordinary host data, each run where it should end soonest.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <treadle/arguments.hpp>
#include <treadle/future.hpp>
#include <treadle/module.hpp>

namespace treadle {

namespace detail {

class Dispatcher;

/// Whether an argument owns elements that will be gone before a call that was not waited for has run.
template <class Given>
concept TemporaryRange =
    !std::is_lvalue_reference_v<Given> && !std::is_trivially_copyable_v<std::remove_cvref_t<Given>> &&
    requires(Given& range) { std::span(range); };

}  // namespace detail

/// A kernel, its threads and its arguments, as `run` takes them.
struct KernelCall {
  KernelCall(Arguments arguments, Grid threads) : arguments(std::move(arguments)), threads(threads) {}
  template <class... Args>
  KernelCall(Kernel<Args...> kernel, Grid threads, const std::type_identity_t<Args>&... args)
      : arguments(kernel, args...), threads(threads) {}
  KernelCall(detail::Untyped auto kernel, Grid threads, auto&&... given)
      : arguments(kernel, given...), threads(threads) {}

  Arguments arguments;
  Grid threads;
  /// A promise that the kernel sets every element of the spans that it only writes, so that none is sent to a device.
  bool overwrites = false;
};

/// What a call should cost on one device, in seconds.
struct Estimate {
  std::string device;
  /// Starting its driver and loading the kernel, where that has yet to be done.
  double start = 0;
  /// Waiting for the calls that it already has.
  double queue = 0;
  /// Moving data that lives elsewhere.
  double transfer = 0;
  double compute = 0;
  /// How many runs of about this size have been measured there.
  size_t runs = 0;
  /// Why it cannot take the call; empty if it can.
  std::string refusal;

  double total() const { return start + queue + transfer + compute; }
};

/// Where a call goes, and why.
struct Choice {
  std::string kernel, device, reason;
  /// For each device that was considered.
  std::vector<Estimate> estimates;

  /// All of it, for people.
  std::string text() const;
};

/// How a call went.
struct CallReport {
  /// The last choice: that of the device which gave the result.
  Choice choice;
  double seconds = 0;
  size_t bytes_uploaded = 0, bytes_downloaded = 0;
  /// What went wrong on each device that was tried first.
  std::vector<std::string> failures;
};

/// What an orchestrator has done with one device.
struct DeviceUse {
  std::string device;
  size_t calls = 0, bytes_uploaded = 0, bytes_downloaded = 0;
  /// How often the device's pools have gone to the driver for its memory.
  size_t driver_allocations = 0;
};

/// How to make an `Orchestrator`.
struct OrchestratorOptions {
  /// The devices to choose from, as `Device::open` names them. With none: TREADLE_DEVICE, else the CPU and the GPUs.
  std::vector<std::string> devices;
  /// The folder that keeps what is learned; an empty one keeps nothing. By default TREADLE_HISTORY, else treadle/costs
  /// in the user's cache folder.
  std::optional<std::string> history;
};

/// Runs kernels on host ranges or buffers, and learns which device suits each. Copies share it, any number of threads
/// may use it, and the last copy to go waits for its calls.
class Orchestrator {
 public:
  explicit Orchestrator(const OrchestratorOptions& options = {});
  /// The one that `treadle::run` uses.
  static Orchestrator& shared();

  /// Starts a call, which runs beside any others except earlier ones whose memory it shares with a write. Its ranges
  /// must last until the future is ready. A stop that comes before it starts makes the future throw `Cancelled`.
  Future<CallReport> run(KernelCall call, std::stop_token stop = {}) const;
  template <class... Args>
  Future<CallReport> run(Kernel<Args...> kernel, Grid threads, const std::type_identity_t<Args>&... args) const {
    return run(KernelCall(kernel, threads, args...));
  }
  Future<CallReport> run(detail::Untyped auto kernel, Grid threads, auto&&... given) const
    requires(!(detail::TemporaryRange<decltype(given)> || ...))
  {
    return run(KernelCall(kernel, threads, given...));
  }
  /// The same for a kernel that was given to `add`.
  Future<CallReport> run(std::string_view name, Grid threads, auto&&... given) const {
    return run(kernel(name), threads, std::forward<decltype(given)>(given)...);
  }
  /// A temporary container would be gone before the call ran.
  template <class Handle, class... Given>
    requires std::is_base_of_v<AnyKernel, Handle> && (detail::TemporaryRange<Given> || ...)
  void run(Handle, Grid, Given&&...) const = delete;

  /// Runs a call on this thread. A small one allocates nothing.
  void run_and_wait(KernelCall call) const { run_here(call.arguments, call.threads, call.overwrites); }

  /// Makes a kernel, or each of a module's, known by its name, in place of any other of that name.
  void add(AnyKernel kernel) const;
  void add(const Module& module) const;
  /// The kernel called `name`. Throws `Error`, listing those that there are.
  AnyKernel kernel(std::string_view name) const;

  /// Where the call would go now. It runs nothing and starts no driver.
  Choice explain(KernelCall call) const;
  /// Starts the drivers and loads the kernel now, so that later choices need not count that.
  void prepare(AnyKernel kernel) const;
  /// Waits for every call so far, and for drivers that are starting in the background. Errors stay with the futures.
  void wait() const;
  /// One entry for each device that it has opened.
  std::vector<DeviceUse> usage() const;

  /// Its state, as the runtime knows it.
  detail::Dispatcher& dispatcher() const;

 private:
  friend void run(Arguments arguments, Grid threads);
  struct State;
  void run_here(Arguments& arguments, const Grid& threads, bool overwrites) const;

  std::shared_ptr<State> state_;
};

}  // namespace treadle
