// How a queue starts work.
#include <algorithm>
#include <cstring>

#include "runtime/queue.hpp"
#include "runtime/trace.hpp"

namespace treadle::detail {
namespace {

/// Whether the work is over so soon that waiting for it by mistake does no harm.
bool is_brief(const Recording& recording, const Limits& limits) {
  auto* launch = recording.commands.size() == 1 ? std::get_if<Launch>(&recording.commands[0].action) : nullptr;
  return launch && launch->groups[0] <= limits.compute_units && launch->groups[1] == 1 && launch->groups[2] == 1;
}

Range fault_in(const Allocation& record) { return record.range.part(0, sizeof(abi::Fault)); }

}  // namespace

/// Does what waits for a recording's first submission, when its commands are all known.
void Queue::seal(Recording& recording) {
  if (traits.barriers) recording.edges = place_barriers(recording.commands, recording.uses, info.kind);
  if (traits.blocks_on_device && !recording.blocks.empty()) {
    recording.block_memory = allocate_now(recording.block_bytes() + abi::max_block_bytes, Placement::device);
    recording.device_blocks = recording.block_memory->range;
  }
  if (recording.checked) {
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
  recording.sealed = true;
}

/// Makes the claim of a recording that prints an `abi::Log`, which its last command copies to the host.
void Queue::add_log(Recording& recording) {
  FaultSlot& slot = recording.fault_slot;
  constexpr size_t bytes = sizeof(abi::Log);
  if (!slot.log) slot = {allocate_now(bytes, Placement::device), slot.record, allocate_now(bytes, Placement::host)};
  recording.commands.push_back({Copy{slot.claim->range.part(0, bytes), slot.log->range.part(0, bytes)}, true});
}

std::shared_ptr<Allocation> Queue::new_fault_record() {
  auto record = allocate_now(sizeof(abi::Fault), Placement::host);
  std::memset(record->range.host(), 0, sizeof(abi::Fault));
  return record;
}

/// Every run of a recording reports in the same slot. If the previous run is in flight, this adds to the prelude what
/// keeps their faults apart, and returns the memory that the previous one's is moved to, if it is.
std::shared_ptr<Allocation> Queue::keep_faults_apart(FaultSlot& slot, uint64_t previous_ticket) {
  if (previous_ticket <= retired_) return nullptr;
  Flight& previous = flight(previous_ticket);
  // If nothing waits for the previous run or comes between the two, this run can answer for both.
  if (previous.future.expired() && previous_ticket + 1 == last_ticket()) return previous.fault_record = nullptr;
  auto moved = new_fault_record();
  if (traits.faults_by_copy) {
    std::swap(moved, slot.record);
  } else {
    prelude_.push_back({Copy{fault_in(*slot.record), fault_in(*moved)}});
    prelude_.push_back({Fill{fault_in(*slot.record), 0}, true});
  }
  slot.claimed = true;
  return previous.fault_record = moved;
}

/// Adds to the prelude what empties a recording's claim and log.
void Queue::clear_slot(Recording& recording) {
  FaultSlot& slot = recording.fault_slot;
  if (recording.checked && std::exchange(slot.claimed, true))
    prelude_.push_back({Fill{slot.claim->range.part(0, sizeof(uint32_t)), 0}});
  if (recording.prints)
    prelude_.push_back({Fill{slot.claim->range.part(offsetof(abi::Log, used), sizeof(uint32_t)), 0}});
}

/// Gives the driver the prelude so far and a sealed recording, after all earlier work if `barrier` is set.
void Queue::start(Recording& recording, bool barrier) {
  trace::Span span([&] { return trace::Label{"submit to " + info.id}; });
  if (recording.traced) recording.submitted = trace::now();
  recording.ran_whole = false;
  recording.checked_times.clear();
  recording.refresh_params();
  clear_slot(recording);

  FaultSlot& slot = recording.fault_slot;
  Submission submission{recording, prelude_, recording.changed,
                        traits.barriers && hazards_.admit(recording.edges, barrier)};
  if (traits.faults_by_copy && recording.checked) submission.report = {fault_in(*slot.claim), fault_in(*slot.record)};
  backend_->noting_loss([&] { backend_->submit(submission); });
  recording.changed.clear();
  if (recording.checked) slot.claimed = false;
  recording.ran_whole = true;
  ++recording.runs;
}

Queue::Outcome Queue::run_on_host(Recording& recording) {
  recording.last_ticket = fenced_ = ++retired_;
  if (!recording.sealed) seal(recording);
  const Allocation* fault_record = recording.checked ? recording.fault_slot.record.get() : nullptr;
  try {
    prelude_.clear();
    start(recording, false);
    hand_over(recording);
    return outcome_of(recording, fault_record);
  } catch (...) {
    // The caller hears of this error in place of any fault.
    if (fault_record) recording.fault_slot.forget(*fault_record);
    throw;
  }
}

/// Adds a flight and starts it. If that throws, the driver may have taken some of the commands, so the flight stays.
void Queue::take_off(const std::shared_ptr<Recording>& recording, const std::shared_ptr<Ticket>& future) {
  Flight& own = flights_.emplace_back(recording, future);
  future->number = last_ticket();
  const uint64_t previous_ticket = std::exchange(recording->last_ticket, last_ticket());
  staged_in_flight_ += recording->staged_bytes;
  try {
    if (!recording->sealed) seal(*recording);
    prelude_.clear();
    if (recording->checked) {
      own.moved_fault = keep_faults_apart(recording->fault_slot, previous_ticket);
      own.fault_record = recording->fault_slot.record;
    }
    // The barriers of a submission that was cut short may be missing.
    start(*recording, cut_short_ != 0 && cut_short_ + 1 == last_ticket());
  } catch (...) {
    cut_short_ = last_ticket();
    own.abandon();
    throw;
  }
}

void Queue::send(const std::shared_ptr<Recording>& recording, const std::shared_ptr<Ticket>& future, Lock& lock) {
  const auto must_be_over = [&] {
    // A recording has one log and one set of stamps, so the host must have read its last run's.
    const uint64_t last_run = recording->prints || recording->traced ? recording->last_ticket : 0;
    return std::max({last_run, cut_short_, flights_.size() < most_in_flight ? 0 : retired_ + 1});
  };
  while (must_be_over() > retired_) wait(must_be_over(), lock);

  // Fences are placed when someone waits. Whoever may still wait for earlier work must not be kept for this too.
  auto awaited = [](const Flight& earlier) { return !earlier.future.expired(); };
  if (!is_brief(*recording, info.limits) &&
      std::any_of(flights_.begin() + (fenced_ - retired_), flights_.end(), awaited))
    place_fence();
  take_off(recording, future);

  const uint64_t ticket = last_ticket();
  try {
    if (traits.free_fences || recording->staged_bytes != 0 || ticket - fenced_ >= fence_interval) place_fence();
    if (ticket % fence_interval == 0) poll();
    while (staged_in_flight_ > most_staged_bytes && flights_.size() > 1) wait(retired_ + 1, lock);
  } catch (...) {
    if (ticket > retired_) flight(ticket).abandon();
    throw;
  }
}

Future<> Queue::submit(const std::shared_ptr<Recording>& recording, const Future<>& earlier) {
  check_process();
  auto future = std::static_pointer_cast<Ticket>(earlier.completion());
  auto get_future = [&]() -> auto& { return future ? future : future = std::make_shared<Ticket>(shared_from_this()); };
  Lock lock(mutex_);
  if (!traits.is_host)
    send(recording, get_future(), lock);
  else if (Outcome outcome = run_on_host(*recording); outcome.fault && !get_future()->outcome.fault)
    future->outcome = std::move(outcome);
  return Future<>(std::move(future));
}

void Queue::hand_out(Recording& recording, const std::function<void(const Submission&)>& encode) {
  Lock lock(mutex_);
  seal(recording);
  prelude_.clear();
  clear_slot(recording);
  encode({recording, prelude_, {}, false});
  ++recording.runs;
  recording.ran_whole = true;
}

}  // namespace treadle::detail
