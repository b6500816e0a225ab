// How a queue finds that work has finished, and hands over its results.
#include <algorithm>

#include <treadle/error.hpp>

#include "runtime/printing.hpp"
#include "runtime/queue.hpp"
#include "runtime/trace.hpp"
#include "runtime/unlocked.hpp"

namespace treadle::detail {
namespace {

abi::Fault& fault_of(const Allocation& record) { return *reinterpret_cast<abi::Fault*>(record.range.host()); }

/// Safe while the device may be writing the record.
bool holds_fault(const Allocation& record) { return std::atomic_ref(fault_of(record).site).load() != 0; }

const Program& program_at(const Recording& recording, uint32_t launch) {
  return *std::get<Launch>(recording.commands.at(launch).action).program;
}

}  // namespace

bool Queue::Ticket::ready() {
  Lock lock(queue->mutex_);
  if (error) return true;
  try {
    queue->check_process();
    if (number > queue->fenced_) queue->place_fence();
    if (number > queue->retired_) queue->poll();
  } catch (...) {
    queue->abandon_through(number);
  }
  return error || number <= queue->retired_;
}

void Queue::Ticket::wait() {
  queue->check_process();
  Lock lock(queue->mutex_);
  if (!error) queue->wait_or_abandon(number, lock);
  if (error) std::rethrow_exception(error);
  if (const auto& [fault, is_own] = outcome; fault && (!fault->reported.exchange(true) || is_own)) fault->raise();
}

void Queue::Flight::abandon() {
  is_abandoned = true;
  if (const auto ticket = future.lock(); ticket && !ticket->error) ticket->error = std::current_exception();
}

/// Gives the user what a finished run has read and printed.
void Queue::hand_over(Recording& recording) {
  recording.deliver();
  if (recording.prints)
    print_log(*reinterpret_cast<const abi::Log*>(recording.fault_slot.log->range.host()),
              [&](uint32_t launch) -> const Program& { return program_at(recording, launch); });
  if (recording.traced) trace::add_script(info.id, *backend_, recording, recording.submitted);
}

/// If this throws, the record still holds the fault.
Queue::Outcome Queue::outcome_of(Recording& recording, const Allocation* fault_record) {
  Outcome outcome{.is_own = fault_record && holds_fault(*fault_record)};
  if (outcome.is_own) {
    const abi::Fault& fault = fault_of(*fault_record);
    outcome.fault = std::make_shared<FaultReport>(program_at(recording, fault.launch), fault);
  } else {
    outcome.fault = taint_.read_by(recording.uses);
  }
  if (outcome.fault) taint_.spread(outcome.fault, recording.uses);
  if (outcome.is_own) recording.fault_slot.forget(*fault_record);
  return outcome;
}

Future<> Queue::take_back(Recording& recording) {
  auto future = std::make_shared<Ticket>(shared_from_this());
  Lock lock(mutex_);
  hand_over(recording);
  future->outcome = outcome_of(recording, recording.checked ? recording.fault_slot.record.get() : nullptr);
  return Future<>(std::move(future));
}

/// A fault that a later submission moves out of the slot is in one place or the other, and whole only afterwards.
const Allocation* Queue::find_fault_record(const Flight& first) {
  const auto &record = first.fault_record, &slot = first.recording->fault_slot.record;
  if (!record || record == slot || !(holds_fault(*slot) || holds_fault(*record))) return record.get();
  backend_->noting_loss([&] { backend_->fence()->wait(); });
  const bool may_have_stayed =
      !traits.faults_by_copy && cut_short_ == last_ticket() && flights_.back().moved_fault == record;
  return may_have_stayed && !holds_fault(*record) ? slot.get() : record.get();
}

void Queue::place_fence() {
  if (fenced_ == last_ticket()) return;
  flights_.back().fence = backend_->noting_loss([&] { return backend_->fence(); });
  fenced_ = last_ticket();
}

void Queue::retire_through(uint64_t ticket) {
  while (retired_ < ticket) {
    Flight& done = flights_.front();
    const Allocation* fault_record = find_fault_record(done);
    try {
      if (!done.is_abandoned) hand_over(*done.recording);
      if (Outcome outcome = outcome_of(*done.recording, fault_record); outcome.fault)
        if (const auto future = done.future.lock(); future && !future->outcome.fault)
          future->outcome = std::move(outcome);
    } catch (...) {
      done.abandon();  // so that nothing is handed over twice
      throw;
    }
    staged_in_flight_ -= done.recording->staged_bytes;
    recycle(std::move(done.recording));
    flights_.pop_front();
    ++retired_;
  }
}

void Queue::abandon_through(uint64_t ticket) {
  for (; ticket > retired_; --ticket) flight(ticket).abandon();
}

void Queue::poll() {
  for (uint64_t ticket = retired_ + 1; ticket <= fenced_; ++ticket) {
    const auto& fence = flight(ticket).fence;
    if (fence && !backend_->noting_loss([&] { return fence->done(); })) return;
    if (fence) retire_through(ticket);
  }
}

void Queue::wait(uint64_t ticket, Lock& lock) {
  if (ticket <= retired_) return;
  if (ticket > fenced_) place_fence();
  while (!flight(ticket).fence) ++ticket;
  auto fence = flight(ticket).fence;
  trace::Span span([&] { return trace::Label{"wait for " + info.id}; });
  backend_->noting_loss([&] { (Unlocked(lock), fence->wait()); });
  retire_through(ticket);
}

void Queue::wait_or_abandon(uint64_t ticket, Lock& lock) {
  try {
    wait(ticket, lock);
  } catch (...) {
    abandon_through(ticket);
    throw;
  }
}

std::shared_ptr<FaultReport> Queue::drain() {
  check_process();
  Lock lock(mutex_);
  wait_or_abandon(last_ticket(), lock);
  return taint_.oldest();
}

void Queue::drain_quietly() noexcept {
  try {
    drain();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the futures have the error
  }
}

double Queue::seconds_between(const Recording& recording, uint32_t from, uint32_t to) {
  check_process();
  Lock lock(mutex_);
  if (const auto& times = recording.checked_times; to < times.size() && from < times.size())
    return times[to] - times[from];
  while (recording.last_ticket > retired_) wait(recording.last_ticket, lock);
  if (!recording.ran_whole) throw Error("a timestamp has no value until its commands have been submitted");
  return backend_->noting_loss([&] { return backend_->seconds_between(recording, from, to); });
}

}  // namespace treadle::detail
