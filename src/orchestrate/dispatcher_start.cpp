// How a dispatcher starts drivers and loads kernels: for a call that waits, or in the background.
#include <algorithm>

#include <treadle/error.hpp>
#include <treadle/log.hpp>

#include "orchestrate/dispatcher.hpp"

namespace treadle::detail {

/// Once a device might have saved what it costs to start, it is started, beside the calls and not ahead of one.
void Dispatcher::prepare_rivals(Record& record, const Auction& auction) {
  for (size_t index = 0; index < auction.bids.size(); ++index) {
    const Offer& offer = auction.offers[index];
    Candidacy& device = *auction.bids[index].device;
    const double saving = auction.offers[auction.winner].total() - offer.guess.least;
    if (index == auction.winner || offer.start == 0 || saving <= 0) continue;
    device.missed += saving;
    if (device.missed < offer.start && !device.is_started()) continue;
    if (std::exchange(record.standings[&device].is_preparing, true)) continue;
    std::erase_if(preparing_, [](const auto& task) { return task->ready(); });
    preparing_.push_back(std::make_shared<Task>([this, &device, &record] {
      if (Lock lock(mutex_); !is_closing_) make_ready(device, record, lock);
    }));
    preparing_.back()->release();
  }
}

void Dispatcher::make_ready(Candidacy& device, Record& record, Lock& lock) {
  lock.unlock();
  std::unique_lock opening(device.opening);
  lock.lock();
  device.find_again();
  Standing& standing = record.standings[&device];
  if (device.failure || standing.failure || standing.is_loaded) return;
  // What was learned of other hardware under the same name is of no use.
  const auto knowledge = [&](Ledger& ledger, bool is_batch) -> Knowledge& {
    Knowledge& known = ledger.devices[curve_name(device, is_batch)];
    if (known.hardware != device.queue->info.name) known = {device.queue->info.name};
    return known;
  };
  try {
    if (!device.queue) {
      const bool was_started = device.is_started();
      const Stopwatch watch;
      std::vector<std::string> others;
      device.queue = (Unlocked(lock), device.open(others));
      for (std::string& other : others) devices_.emplace_back(std::move(other), Role::listed);
      Knowledge& known = knowledge(device_ledger(), false);
      if (!was_started) known.start_seconds = watch.seconds();
    }
    const Stopwatch watch;
    (Unlocked(lock), device.queue->programs.get(*record.kernel, 0));
    knowledge(record.ledger, true);
    knowledge(record.ledger, false).start_seconds = watch.seconds();
    standing.is_loaded = true;
  } catch (const OutOfMemory& error) {
    device.set_full(error, 0);
    standing.is_preparing = false;
  } catch (const Error& error) {
    (device.queue && !device.queue->backend().is_lost ? standing.failure : device.failure) = Failure::of(error);
  }
  opening.unlock();
  close_if_lost(device, lock);
}

void Dispatcher::close_if_lost(Candidacy& device, Lock& lock) {
  const auto is_due = [&] { return device.failure && device.queue && device.running == 0; };
  if (!is_due()) return;
  lock.unlock();
  const std::lock_guard opening(device.opening);
  lock.lock();
  if (!is_due()) return;
  auto queues = device.take_queues();
  for (auto& [kernel, record] : records_)
    if (const auto found = record.standings.find(&device); found != record.standings.end()) found->second = {};
  (Unlocked(lock), queues.clear());
}

std::string Dispatcher::prepare(const Decoded& kernel, Wish wish) {
  wish = settle(wish);
  Lock lock(mutex_);
  Record& record = record_of(kernel);
  for_each_candidate(record, wish, 0,
                     [&](Candidacy& device, const Failure*) { return make_ready(device, record, lock), true; });
  Choice choice;
  const Auction auction = hold_auction(record, {kernel, {1, 0}, {}}, wish, &choice);
  const std::string backend = auction.bids.front().device->queue->info.backend;
  lock.unlock();
  if (const Estimate& first = choice.estimates.front(); !wish.device.empty() && !first.refusal.empty())
    log_message(LogLevel::warning,
                first.device + " cannot run " + kernel.info.name + ": " + first.refusal + "; using the CPU");
  return backend;
}

void Dispatcher::wait() {
  Lock lock(mutex_);
  for (;;) {
    const auto found = std::ranges::find_if_not(preparing_, &Task::ready);
    if (found == preparing_.end()) return;
    const auto task = (*found)->shared_from_this();  // the list may change meanwhile
    (Unlocked(lock), task->finish());
  }
}

}  // namespace treadle::detail
