#include "orchestrate/pending_calls.hpp"

#include <algorithm>

#include "runtime/unlocked.hpp"

namespace treadle::detail {
namespace {

/// Each new call is compared with all that are pending. This many keep any number of devices busy.
constexpr size_t most_pending_calls = 256;

enum class Dependence : uint8_t { none, order, results };

/// Buffers on two devices may have the same address, and are then ordered needlessly, which does no harm.
Dependence dependence(std::span<const Binding> earlier, std::span<const Binding> later) {
  Dependence found = Dependence::none;
  for (const Binding& a : earlier)
    for (const Binding& b : later) {
      const Region &x = a.region, &y = b.region;
      if (!(a.writes || b.writes) ||
          std::max(x.address, y.address) >= std::min(x.address + x.bytes, y.address + y.bytes))
        continue;
      if (a.writes && (!b.span || b.span->reads) && x.storage == y.storage) return Dependence::results;
      found = Dependence::order;
    }
  return found;
}

}  // namespace

std::shared_ptr<Completion> PendingCalls::add(std::span<const Binding> bindings, std::move_only_function<void()> work) {
  std::unique_lock lock(mutex_);
  while (calls_.size() >= most_pending_calls) finish_oldest(lock);
  std::list<Call> added(1);
  const auto call = added.begin();
  call->number = ++count_;
  call->bindings.assign_range(bindings);
  call->task = std::make_shared<Task>([this, call, work = std::move(work)] mutable { run(call, work); });
  try {
    for (Call& earlier : calls_)
      if (const Dependence found = dependence(earlier.bindings, bindings); found != Dependence::none) {
        earlier.followers.emplace_back(&*call, found == Dependence::results);
        ++call->awaited;
      }
  } catch (...) {
    for (Call& earlier : calls_) std::erase_if(earlier.followers, [&](const auto& one) { return one.first == &*call; });
    throw;
  }
  calls_.splice(calls_.end(), added);
  is_empty_ = false;
  if (call->awaited == 0) call->task->release();
  return call->task;
}

void PendingCalls::run(std::list<Call>::iterator call, std::move_only_function<void()>& work) {
  try {
    if (!call->error) work();
  } catch (...) {
    call->error = std::current_exception();
  }
  std::list<Call> done;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [follower, reads] : call->followers) {
      if (reads && !follower->error) follower->error = call->error;
      if (--follower->awaited == 0) follower->task->release();
    }
    done.splice(done.end(), calls_, call);
    is_empty_ = calls_.empty();
  }
  if (call->error) std::rethrow_exception(call->error);
}

void PendingCalls::wait_for(std::span<const Binding> bindings) {
  if (is_empty_) return;
  std::vector<std::pair<std::shared_ptr<Task>, Dependence>> earlier;
  std::unique_lock lock(mutex_);
  for (const Call& call : calls_)
    if (const Dependence found = dependence(call.bindings, bindings); found != Dependence::none)
      earlier.emplace_back(call.task, found);
  lock.unlock();
  for (const auto& [task, found] : earlier) task->finish();
  for (const auto& [task, found] : earlier)
    if (found == Dependence::results) task->wait();
}

void PendingCalls::finish_oldest(std::unique_lock<std::mutex>& lock) {
  const std::shared_ptr<Task> oldest = calls_.front().task;
  (Unlocked(lock), oldest->finish());
}

void PendingCalls::wait() {
  std::unique_lock lock(mutex_);
  for (const uint64_t last = count_; !calls_.empty() && calls_.front().number <= last;) finish_oldest(lock);
}

}  // namespace treadle::detail
