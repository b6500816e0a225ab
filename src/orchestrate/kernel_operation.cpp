#include <treadle/kernel_operation.hpp>

#include <algorithm>
#include <cmath>

#include "orchestrate/dispatcher.hpp"
#include "runtime/blocks.hpp"

namespace treadle::detail {

struct KernelRunner::State {
  Wish wish() const { return {options.device, options.fallback}; }

  std::shared_ptr<const Decoded> kernel;
  KernelOperationOptions options;
  Orchestrator orchestrator;

  /// Guards the rest.
  mutable std::mutex mutex;
  std::string backend;
  /// Of the latest call, for each element of its input.
  Load load;
  double groups;
  KeptBatch kept;
};

KernelRunner::KernelRunner(AnyKernel kernel, KernelOperationOptions options) {
  const KernelInfo& info = kernel.info();
  // Until a call shows otherwise, each element has a thread and a place in each span.
  Load load{1};
  for (const BufferInfo& span : info.buffers) load.moved += span.element_size * (span.writes ? 2 : span.reads);
  const Orchestrator orchestrator = options.orchestrator.value_or(Orchestrator::shared());
  const std::string backend = options.device.empty() ? "cpu" : options.device.substr(0, options.device.find(':'));
  state_.reset(new State{kernel.decoded().shared_from_this(),
                         std::move(options),
                         orchestrator,
                         {},
                         backend,
                         load,
                         1.0 / static_cast<double>(threads_in_group(info))});
}

KernelRunner::~KernelRunner() = default;

/// With no device of its own it starts none, so that an operation on small inputs never pays for one.
void KernelRunner::initialize() {
  if (!state_->options.device.empty() || !has_host_form(*state_->kernel)) warm_up();
}

void KernelRunner::warm_up() {
  std::string backend = state_->orchestrator.dispatcher().prepare(*state_->kernel, state_->wish());
  const std::lock_guard lock(state_->mutex);
  state_->backend = std::move(backend);
}

void KernelRunner::close() { state_->kept = {}; }

void KernelRunner::run(size_t count, size_t elements, const std::function<KernelCall(size_t)>& call,
                       const std::stop_token& stop) {
  if (count == 0) return;
  KernelCall first = call(0);
  if (&first.arguments.decoded() != state_->kernel.get())
    throw ShapeError(state_->kernel->info.name, "the operation",
                     "was bound to another kernel: " + first.arguments.info().name);
  Job job(first.arguments, first.threads, first.overwrites, count);
  for (size_t item = 1; item < count; ++item) {
    throw_if_cancelled(stop);
    KernelCall next = call(item);
    job.add(next.arguments, next.threads, next.overwrites);
  }
  throw_if_cancelled(stop);

  std::unique_lock lock(state_->mutex);
  std::unique_ptr<KeptBatch> kept = count > 1 ? std::make_unique<KeptBatch>(std::exchange(state_->kept, {})) : nullptr;
  lock.unlock();
  std::string backend = state_->orchestrator.dispatcher().run(job, state_->wish(), nullptr, kept.get());
  lock.lock();
  state_->backend = std::move(backend);
  if (kept) state_->kept = std::move(*kept);
  if (count > 1 || elements == 0) return;
  const Load load = job.load(nullptr);
  state_->load = {load.size / elements, load.moved / elements};
  state_->groups = static_cast<double>(groups_in(job.header(0))) / elements;
}

std::string KernelRunner::backend() const {
  const std::lock_guard lock(state_->mutex);
  return state_->backend;
}

double KernelRunner::seconds_for(size_t elements) const {
  std::unique_lock lock(state_->mutex);
  const Load load{std::max(state_->load.size * elements, 1.0), state_->load.moved * elements};
  const auto groups = static_cast<uint32_t>(std::min<double>(std::ceil(state_->groups * elements), UINT32_MAX));
  lock.unlock();
  const Choice choice =
      state_->orchestrator.dispatcher().explain({*state_->kernel, load, {{groups, 1, 1}}}, state_->wish());
  double least = INFINITY;
  for (const Estimate& estimate : choice.estimates)
    if (estimate.refusal.empty()) least = std::min(least, estimate.total());
  return least;
}

MemoryRequirements KernelRunner::memory_for(const KernelCall& call) const {
  MemoryRequirements needs;
  for (const Binding& binding : call.arguments.bindings()) {
    (binding.writes ? needs.output : needs.input) += binding.region.bytes;
    if (is_host_range(binding) && state_->options.device != "cpu") needs.working += binding.region.bytes;
  }
  return needs;
}

}  // namespace treadle::detail
