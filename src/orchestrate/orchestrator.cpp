#include <treadle/orchestrator.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include <treadle/error.hpp>
#include <treadle/operation.hpp>
#include <treadle/run.hpp>

#include "orchestrate/cross_check.hpp"
#include "orchestrate/dispatcher.hpp"
#include "orchestrate/pending_calls.hpp"
#include "runtime/per_process.hpp"

namespace treadle {
namespace {

using namespace detail;

bool is_all_on_host(const Arguments& arguments) {
  return std::ranges::none_of(arguments.bindings(), [](const Binding& binding) { return !!binding.region.storage; });
}

/// Runs a call of host ranges on the CPU with no allocation, unless one core should take `longest` over it.
bool run_if_short(Arguments& arguments, const Grid& threads, double longest) {
  if (!is_all_on_host(arguments) || is_cross_checking()) return false;
  check_extents(arguments);
  const Grid grid = settle_grid(arguments, threads);
  const abi::Header header = header_for_threads(arguments.info(), grid);
  const CpuProgram& program = host_program(arguments.decoded(), grid.shared_bytes);
  if (program.core_seconds(header) > longest) return false;
  fix_params(arguments);
  std::memcpy(arguments.block().data(), &header, sizeof header);
  run_block(program, arguments.block().data());
  return true;
}

std::string time_text(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.3g} us", seconds * 1e6)
         : seconds < 1  ? fmt::format("{:.3g} ms", seconds * 1e3)
                        : fmt::format("{:.1f} s", seconds);
}

}  // namespace

std::string Choice::text() const {
  std::string text = fmt::format("{} goes to {}: {}", kernel, device, reason);
  for (const Estimate& one : estimates) {
    text += fmt::format("\n  {}: {}", one.device, one.refusal);
    if (!one.refusal.empty()) continue;
    std::vector<std::string> parts;
    for (const auto& [name, seconds] : {std::pair("start", one.start), std::pair("queue", one.queue),
                                        std::pair("transfer", one.transfer), std::pair("compute", one.compute)})
      if (seconds > 0) parts.push_back(name + (" " + time_text(seconds)));
    text += parts.empty() ? "unknown" : fmt::format("{} ({})", time_text(one.total()), fmt::join(parts, ", "));
    text +=
        one.runs == 0 ? ", never run at this size" : fmt::format(", from {} run{}", one.runs, one.runs == 1 ? "" : "s");
  }
  return text;
}

struct Orchestrator::State {
  explicit State(const OrchestratorOptions& options) : dispatcher(options) {}

  Dispatcher dispatcher;
  std::mutex names_mutex;
  std::map<std::string, AnyKernel, std::less<>> names;
  std::vector<Module> modules;
  /// Last, so that it waits for its calls while the rest is still there.
  PendingCalls pending;
};

Orchestrator::Orchestrator(const OrchestratorOptions& options) : state_(std::make_shared<State>(options)) {}

Orchestrator& Orchestrator::shared() {
  struct Shared {
    void stop() const { orchestrator.dispatcher().save(); }
    Orchestrator orchestrator;
  };
  return per_process<Shared>().orchestrator;
}

Future<CallReport> Orchestrator::run(KernelCall call, std::stop_token stop) const {
  auto job = std::make_unique<Job>(call.arguments, call.threads, call.overwrites);
  auto report = std::make_shared<Future<CallReport>::Slot>(std::in_place);
  // A module that was loaded at run time may be gone by then.
  auto work = [&dispatcher = state_->dispatcher, job = std::move(job),
               kernel = call.arguments.decoded().shared_from_this(), report, stop = std::move(stop)] {
    throw_if_cancelled(stop);
    dispatcher.run(*job, {}, &**report);
  };
  return Future<CallReport>(state_->pending.add(call.arguments.bindings(), std::move(work)), report);
}

void Orchestrator::run_here(Arguments& arguments, const Grid& threads, bool overwrites) const {
  // Work that the cores finish before a GPU could answer needs no choice. Up to 16 of them do about half their best.
  static const double longest = gpu_round_trip * std::clamp(host_device().limits().compute_units / 2, 1U, 8U);
  state_->pending.wait_for(arguments.bindings());
  if (state_->dispatcher.may_use_cpu() && has_host_form(arguments.decoded()) &&
      run_if_short(arguments, threads, longest))
    return;
  Job job(arguments, threads, overwrites);
  state_->dispatcher.run(job, {});
}

void Orchestrator::add(AnyKernel kernel) const {
  const std::string& name = kernel.info().name;
  const std::lock_guard lock(state_->names_mutex);
  state_->names.insert_or_assign(name, kernel);
}

void Orchestrator::add(const Module& module) const {
  for (AnyKernel kernel : module.kernels()) add(kernel);
  const std::lock_guard lock(state_->names_mutex);
  state_->modules.push_back(module);
}

AnyKernel Orchestrator::kernel(std::string_view name) const {
  const std::lock_guard lock(state_->names_mutex);
  const auto& names = state_->names;
  if (const auto found = names.find(name); found != names.end()) return found->second;
  throw Error(fmt::format(
      "the orchestrator has no kernel '{}'; it has {}", name,
      names.empty() ? "none until one is added" : fmt::to_string(fmt::join(std::views::keys(names), ", "))));
}

Choice Orchestrator::explain(KernelCall call) const {
  const Job job(call.arguments, call.threads, call.overwrites);
  return state_->dispatcher.explain(Demand(job), {});
}

void Orchestrator::prepare(AnyKernel kernel) const { state_->dispatcher.prepare(kernel.decoded(), {}); }

void Orchestrator::wait() const {
  state_->pending.wait();
  state_->dispatcher.wait();
}

std::vector<DeviceUse> Orchestrator::usage() const { return state_->dispatcher.usage(); }

Dispatcher& Orchestrator::dispatcher() const { return state_->dispatcher; }

void run(Arguments arguments, Grid threads) { Orchestrator::shared().run_here(arguments, threads, false); }

void run(const Device& device, Arguments arguments, Grid threads) {
  check_bindings(arguments, *device.queue(), true);
  if (device == host_device() && run_if_short(arguments, threads, INFINITY)) return;
  Job job(arguments, threads, false);
  Progress progress;
  execute(*device.queue(), job, progress);
}

}  // namespace treadle
