// A queue's memory and recordings.
#include "runtime/queue.hpp"

#include <treadle/error.hpp>
#include <treadle/log.hpp>

#include "runtime/lifetime.hpp"
#include "runtime/system.hpp"
#include "runtime/trace.hpp"

namespace treadle::detail {
namespace {

/// Recordings longer than this are not kept for reuse: making one costs little beside filling it.
constexpr size_t longest_spare = 64;

}  // namespace

Queue::Queue(DeviceInfo device, std::unique_ptr<Backend> backend)
    : backend_(std::move(backend)),
      info(std::move(device)),
      traits(backend_->traits),
      programs(*backend_, info, shelf_mutex_),
      fork_depth_(system::fork_depth()),
      // Idle memory is kept from other programs, so it may take an eighth; staging needs a few times what is in flight.
      device_pool_(*backend_, Placement::device, info.memory_bytes / 8, shelf_mutex_),
      host_pool_(*backend_, Placement::host, 4 * most_staged_bytes, shelf_mutex_) {
  if (trace::is_on()) device_pool_.traced_as = info.id;
  // Destructors add to the first, and the second is filled where it is too late to fail.
  spare_.reserve(most_in_flight + fence_interval);
  prelude_.reserve(4);
}

Queue::~Queue() {
  try {
    if (drivers_alive()) drain();
  } catch (const std::exception& error) {
    log_message(LogLevel::warning, error.what());
    drain_quietly();  // a device that still works may be using the memory
  }
}

void Queue::check_process() const {
  if (!traits.is_host && system::fork_depth() != fork_depth_)
    throw DeviceLost(info.id + " was opened before this process was forked, and only the parent can use it");
}

std::shared_ptr<Recording> Queue::copy_of(const Recording& recording) {
  check_process();
  auto copy = std::make_shared<Recording>();
  Lock lock(mutex_);
  copy->commands = recording.commands, copy->blocks = recording.blocks, copy->timestamps = recording.timestamps;
  copy->uses = recording.uses, copy->patches = recording.patches, copy->deliveries = recording.deliveries;
  copy->prints = recording.prints;
  // Sealing has added the copy of its log.
  if (recording.prints && recording.sealed) copy->commands.pop_back();
  copy->refresh_params();
  return copy;
}

void Queue::set_times(Recording& recording, std::vector<double> times) {
  Lock lock(mutex_);
  recording.checked_times = std::move(times);
}

void Queue::freeze() { mutex_.lock(), shelf_mutex_.lock(); }
void Queue::thaw() { shelf_mutex_.unlock(), mutex_.unlock(); }

std::shared_ptr<Allocation> Queue::allocate_now(size_t bytes, Placement placement) {
  auto allocation = (placement == Placement::host ? host_pool_ : device_pool_).allocate(bytes);
  if (allocation) return allocation;
  const MemoryUse use = memory();
  if (placement == Placement::host || use.budget == SIZE_MAX) throw OutOfMemory(info.id, bytes);
  throw OutOfMemory(info.id + ", which holds " + std::to_string(use.reserved) + " bytes of its budget of " +
                        std::to_string(use.budget) + ",",
                    bytes);
}

std::shared_ptr<Allocation> Queue::allocate(size_t bytes, Placement placement) {
  check_process();
  if (bytes > info.memory_bytes) throw OutOfMemory(info.id, bytes);
  if (bytes > info.limits.buffer_bytes)
    throw Unsupported("a buffer on " + info.id, "bytes in one allocation", std::to_string(bytes),
                      "at most " + std::to_string(info.limits.buffer_bytes));
  Pool& pool = placement == Placement::host ? host_pool_ : device_pool_;
  if (auto allocation = pool.reuse(bytes)) return allocation;
  if (!traits.is_host) {
    Lock lock(mutex_);
    place_fence();
    poll();
  }
  if (auto allocation = pool.allocate(bytes)) return allocation;
  {
    Lock lock(mutex_);
    wait(last_ticket(), lock);
  }
  trim();
  return allocate_now(bytes, placement);
}

Region Queue::allocate_region(size_t bytes) {
  if (bytes == 0) return {};
  auto storage = std::make_shared<Storage>(Storage{shared_from_this(), allocate(bytes, Placement::device)});
  uint64_t address = storage->allocation->range.address();
  return {std::move(storage), address, bytes};
}

void Queue::trim() {
  while (take_spare()) {
  }
  device_pool_.trim();
  host_pool_.trim();
}

std::shared_ptr<Recording> Queue::take_spare() {
  std::lock_guard lock(shelf_mutex_);
  if (spare_.empty()) return nullptr;
  auto recording = std::move(spare_.back());
  spare_.pop_back();
  return recording;
}

std::shared_ptr<Recording> Queue::record() {
  check_process();
  auto recording = take_spare();
  if (!recording) recording = std::make_shared<Recording>();
  recording->traced = !traits.is_host && trace::is_on();
  recording->stamp_for_trace();
  return recording;
}

void Queue::recycle(std::shared_ptr<Recording> recording) {
  if (recording.use_count() != 1) return;
  std::atomic_thread_fence(std::memory_order_acquire);  // `use_count` does not order the last owner's writes
  if (recording->commands.size() > longest_spare) return;
  recording->clear();
  std::lock_guard lock(shelf_mutex_);
  if (spare_.size() < spare_.capacity()) spare_.push_back(std::move(recording));
}

void Queue::reopen(Recording& recording) {
  check_process();
  Lock lock(mutex_);
  wait(recording.last_ticket, lock);
  if (recording.prints && recording.sealed) recording.commands.pop_back();
  recording.forget_runs();
}

}  // namespace treadle::detail
