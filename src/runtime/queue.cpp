#include "runtime/queue.hpp"

#include <algorithm>
#include <cstring>

#include <treadle/error.hpp>
#include <treadle/log.hpp>

#include "runtime/lifetime.hpp"
#include "runtime/parallel.hpp"
#include "runtime/printing.hpp"
#include "runtime/system.hpp"
#include "runtime/trace.hpp"

namespace treadle::detail {
namespace {

/// A CUDA event costs about as much as a launch, so one to this many submissions adds under 2%.
constexpr uint64_t fence_interval = 64;

/// How far the host may run ahead: as deep as CUDA's own queue of launches.
constexpr size_t most_in_flight = 1024;

/// Enough host memory in flight to keep a bus busy for milliseconds.
constexpr size_t most_staged_bytes = size_t{64} << 20;

/// Recordings longer than this are not kept for reuse: making one costs little beside filling it.
constexpr size_t longest_spare = 64;

/// Whether the work is over so soon that waiting for it by mistake does no harm.
bool is_brief(const Recording& recording, const Limits& limits) {
  auto* launch = recording.commands.size() == 1 ? std::get_if<Launch>(&recording.commands[0].action) : nullptr;
  return launch && launch->groups[0] <= limits.compute_units && launch->groups[1] == 1 && launch->groups[2] == 1;
}

Range fault_in(const Allocation& record) { return record.range.part(0, sizeof(abi::Fault)); }

/// Safe while the device may be writing the record.
bool holds_fault(const Allocation& record) {
  return std::atomic_ref(reinterpret_cast<abi::Fault*>(record.range.host())->site).load() != 0;
}

}  // namespace

/// What a submission's future waits for.
class Queue::Ticket final : public Completion {
 public:
  explicit Ticket(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}

  bool ready() override {
    try {
      queue_->check_process();
      Lock lock(queue_->mutex_);
      if (number > queue_->fenced_) queue_->place_fence();
      if (number > queue_->retired_) queue_->poll();
      return number <= queue_->retired_;
    } catch (const Error&) {
      return true;  // `wait` throws it again
    }
  }

  void wait() override {
    queue_->check_process();
    Lock lock(queue_->mutex_);
    queue_->wait(number, lock);
    if (fault && (!fault->reported.exchange(true) || own_fault)) fault->raise();
  }

  uint64_t number = 0;
  std::shared_ptr<FaultReport> fault;
  /// Its own fault is thrown by every wait. One whose results it only read is thrown unless the user has heard of it.
  bool own_fault = false;

 private:
  std::shared_ptr<Queue> queue_;
};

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
}

Queue::~Queue() {
  try {
    if (drivers_alive()) drain();
  } catch (const Error& error) {
    log_message(LogLevel::warning, error.what());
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
  if (recording.prints && recording.last_ticket != 0) copy->commands.pop_back();
  copy->refresh_params();
  return copy;
}

void Queue::set_times(Recording& recording, std::vector<double> times) {
  Lock lock(mutex_);
  recording.checked_times = std::move(times);
}

void Queue::abandon_reads() {
  Lock lock(mutex_);
  for (Flight& flight : flights_) flight.recording->deliveries.clear();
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
  drain();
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
  std::vector<std::shared_ptr<Recording>> spare;
  {
    std::lock_guard lock(shelf_mutex_);
    spare.swap(spare_);
  }
  spare.clear();
  device_pool_.trim();
  host_pool_.trim();
}

std::shared_ptr<Recording> Queue::record() {
  check_process();
  std::lock_guard lock(shelf_mutex_);
  auto recording = spare_.empty() ? std::make_shared<Recording>() : std::move(spare_.back());
  if (!spare_.empty()) spare_.pop_back();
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
  if (spare_.size() < most_in_flight + fence_interval) spare_.push_back(std::move(recording));
}

void Queue::reopen(Recording& recording) {
  check_process();
  Lock lock(mutex_);
  wait(recording.last_ticket, lock);
  if (recording.prints) recording.commands.pop_back();
  recording.prepared.reset();
  recording.runs = recording.last_ticket = 0;
}

/// Does what waits for a recording's first submission, when its commands are all known.
void Queue::seal(Recording& recording) {
  if (traits.barriers) recording.edges = place_barriers(recording.commands, recording.uses, info.kind);
  if (traits.blocks_on_device && !recording.blocks.empty()) {
    recording.block_memory = allocate_now(recording.block_bytes() + abi::max_block_bytes, Placement::device);
    recording.device_blocks = recording.block_memory->range;
  }
  if (!recording.checked) return;
  FaultSlot& slot = recording.fault_slot;
  if (!slot.claim) slot = {allocate_now(sizeof(abi::Fault), Placement::device), new_fault_record()};
  if (recording.prints) add_log(recording);
  for (const Command& command : recording.commands)
    if (auto* launch = std::get_if<Launch>(&command.action)) {
      auto* header = reinterpret_cast<abi::Header*>(recording.block(launch->block));
      header->fault_claim = slot.claim->range.address();
      header->fault = (traits.faults_by_copy ? slot.claim : slot.record)->range.address();
    }
}

/// Makes the claim of a recording that prints an `abi::Log`, which its last command copies to the host.
void Queue::add_log(Recording& recording) {
  FaultSlot& slot = recording.fault_slot;
  constexpr size_t bytes = sizeof(abi::Log);
  if (!slot.log) slot = {allocate_now(bytes, Placement::device), slot.record, allocate_now(bytes, Placement::host)};
  recording.commands.push_back({Copy{slot.claim->range.part(0, bytes), slot.log->range.part(0, bytes)}, true});
}

/// Every run of a recording reports in the same slot. This adds to the prelude what keeps their faults apart, and
/// returns the memory that the previous run's fault is moved to, if it is.
std::shared_ptr<Allocation> Queue::plan_fault_slot(Recording& recording) {
  FaultSlot& slot = recording.fault_slot;
  std::shared_ptr<Allocation> moved;
  if (recording.last_ticket > retired_) {
    Flight& previous = flight(recording.last_ticket);
    // If nothing waits for the previous run or comes between the two, this run can answer for both.
    if (!previous.future.expired() || recording.last_ticket != last_ticket()) {
      moved = new_fault_record();
      if (traits.faults_by_copy) {
        std::swap(moved, slot.record);
      } else {
        prelude_.push_back({Copy{fault_in(*slot.record), fault_in(*moved)}});
        prelude_.push_back({Fill{fault_in(*slot.record), 0}, true});
      }
      slot.claimed = true;
    }
    previous.fault_record = moved;
  }
  if (slot.claimed) prelude_.push_back({Fill{slot.claim->range.part(0, sizeof(uint32_t)), 0}});
  if (recording.prints)
    prelude_.push_back({Fill{slot.claim->range.part(offsetof(abi::Log, used), sizeof(uint32_t)), 0}});
  return moved;
}

std::shared_ptr<Allocation> Queue::new_fault_record() {
  auto record = allocate_now(sizeof(abi::Fault), Placement::host);
  std::memset(record->range.host(), 0, sizeof(abi::Fault));
  return record;
}

void Queue::start(Recording& recording) {
  trace::Span span([&] { return trace::Label{"submit to " + info.id}; });
  if (recording.traced) recording.submitted = trace::now();
  bool barrier = traits.barriers && hazards_.admit(recording.edges);
  const FaultSlot& slot = recording.fault_slot;
  Submission submission{recording, prelude_, recording.changed, barrier};
  if (traits.faults_by_copy && recording.checked) submission.report = {fault_in(*slot.claim), fault_in(*slot.record)};
  backend_->submit(submission);
  recording.changed.clear();
  if (recording.checked) recording.fault_slot.claimed = false;
  ++recording.runs;
}

Future<> Queue::submit(const std::shared_ptr<Recording>& recording, const Future<>& earlier) {
  check_process();
  auto future = std::static_pointer_cast<Ticket>(earlier.completion());
  auto get_future = [&] { return future ? future : future = std::make_shared<Ticket>(shared_from_this()); };
  Lock lock(mutex_);
  // A recording has one log and one set of stamps, so the host must have read its last run's.
  while ((recording->prints || recording->traced) && recording->last_ticket > retired_)
    wait(recording->last_ticket, lock);
  if (recording->last_ticket == 0) seal(*recording);
  recording->refresh_params();
  recording->checked_times.clear();
  prelude_.clear();
  auto moved_fault = recording->checked ? plan_fault_slot(*recording) : nullptr;

  if (traits.is_host) {
    recording->last_ticket = fenced_ = ++retired_;
    start(*recording);
    settle(*recording, recording->checked ? recording->fault_slot.record.get() : nullptr, get_future);
    return Future<>(std::move(future));
  }

  // Fences are placed when someone waits. Whoever may still wait for earlier work must not be kept for this too.
  auto awaited = [](const Flight& earlier) { return !earlier.future.expired(); };
  if (!is_brief(*recording, info.limits) &&
      std::any_of(flights_.begin() + (fenced_ - retired_), flights_.end(), awaited))
    place_fence();
  flights_.push_back(
      {recording, get_future(), recording->checked ? recording->fault_slot.record : nullptr, std::move(moved_fault)});
  future->number = recording->last_ticket = last_ticket();
  staged_in_flight_ += recording->staged_bytes;
  start(*recording);

  if (traits.free_fences || recording->staged_bytes != 0 || last_ticket() - fenced_ >= fence_interval) place_fence();
  if (last_ticket() % fence_interval == 0) poll();
  while (flights_.size() > most_in_flight || (staged_in_flight_ > most_staged_bytes && flights_.size() > 1))
    wait(retired_ + 1, lock);
  return Future<>(std::move(future));
}

/// Hands over the results of a run that has finished: its reads, its fault, or a fault whose results it read.
void Queue::settle(Recording& recording, Allocation* fault_record, const auto& get_future) {
  for (const auto& [source, destination] : recording.deliveries)
    staging_copy(destination.data(), source, destination.size());

  auto program_of = [&](uint32_t launch) -> const Program& {
    return *std::get<Launch>(recording.commands.at(launch).action).program;
  };
  if (recording.prints)
    print_log(*reinterpret_cast<const abi::Log*>(recording.fault_slot.log->range.host()), program_of);
  if (recording.traced) trace::add_script(info.id, *backend_, recording, recording.submitted);

  bool own = fault_record && holds_fault(*fault_record);
  std::shared_ptr<FaultReport> report;
  if (own) {
    auto* fault = reinterpret_cast<abi::Fault*>(fault_record->range.host());
    report = std::make_shared<FaultReport>(program_of(fault->launch), *fault);
    *fault = {};
    recording.fault_slot.claimed = true;
  } else {
    report = taint_.read_by(recording.uses);
  }
  if (!report) return;
  taint_.spread(report, recording.uses);
  if (auto future = get_future(); future && !future->fault) future->fault = report, future->own_fault = own;
}

void Queue::hand_out(Recording& recording, const std::function<void(const Submission&)>& encode) {
  Lock lock(mutex_);
  seal(recording);
  prelude_.clear();
  if (recording.checked) plan_fault_slot(recording);
  encode({recording, prelude_, {}, false});
  ++recording.runs;
}

Future<> Queue::take_back(Recording& recording) {
  auto future = std::make_shared<Ticket>(shared_from_this());
  Lock lock(mutex_);
  settle(recording, recording.checked ? recording.fault_slot.record.get() : nullptr, [&] { return future; });
  return Future<>(std::move(future));
}

void Queue::place_fence() {
  if (fenced_ == last_ticket()) return;
  flights_.back().fence = backend_->fence();
  fenced_ = last_ticket();
}

void Queue::retire_through(uint64_t ticket) {
  while (retired_ < ticket) {
    // A fault that a later submission moves out of the slot is in one place or the other, and whole only afterwards.
    const auto &record = flights_.front().fault_record, &slot = flights_.front().recording->fault_slot.record;
    if (record && record != slot && (holds_fault(*slot) || holds_fault(*record))) backend_->fence()->wait();

    Flight done = std::move(flights_.front());
    flights_.pop_front();
    ++retired_;
    staged_in_flight_ -= done.recording->staged_bytes;
    settle(*done.recording, done.fault_record.get(), [&] { return done.future.lock(); });
    recycle(std::move(done.recording));
  }
}

void Queue::poll() {
  for (uint64_t ticket = retired_ + 1; ticket <= fenced_; ++ticket) {
    const auto& fence = flight(ticket).fence;
    if (fence && !fence->done()) return;
    if (fence) retire_through(ticket);
  }
}

void Queue::wait(uint64_t ticket, Lock& lock) {
  if (ticket <= retired_) return;
  if (ticket > fenced_) place_fence();
  while (!flight(ticket).fence) ++ticket;
  auto fence = flight(ticket).fence;
  trace::Span span([&] { return trace::Label{"wait for " + info.id}; });
  lock.unlock();
  fence->wait();
  lock.lock();
  retire_through(ticket);
}

std::shared_ptr<FaultReport> Queue::drain() {
  check_process();
  Lock lock(mutex_);
  wait(last_ticket(), lock);
  return taint_.oldest();
}

double Queue::seconds_between(const Recording& recording, uint32_t from, uint32_t to) {
  check_process();
  Lock lock(mutex_);
  if (const auto& times = recording.checked_times; to < times.size() && from < times.size())
    return times[to] - times[from];
  if (recording.runs == 0) throw Error("a timestamp has no value until its commands have been submitted");
  while (recording.last_ticket > retired_) wait(recording.last_ticket, lock);
  return backend_->seconds_between(recording, from, to);
}

}  // namespace treadle::detail
