#include "cluster/call.hpp"

#include <fmt/format.h>

namespace treadle::remote {

PoolCall::PoolCall(std::unique_ptr<Items> items, const CallOptions& options)
    : items_(std::move(items)),
      size_(items_->size()),
      unsettled_(size_),
      timeout_(options.timeout),
      ended_(size_ == 0),
      watch_(options.stop, [this] { cancel("the call was cancelled"); }) {}

// Whoever looks first finds that the time is up, so no thread has to watch the clock.
bool PoolCall::ready() {
  if (!ended_ && timeout_ && Clock::now() - began_ >= *timeout_)
    end(std::make_exception_ptr(
        TimedOut(fmt::format("{} of {} items were not done after {} s", unsettled_.load(), size_, timeout_->count()))));
  return ended_;
}

void PoolCall::wait() {
  // Short enough to add to the clock's time, whatever the timeout.
  constexpr Seconds longest_wait{3600};
  while (!ready()) {
    const Seconds left = timeout_ ? *timeout_ - Seconds(Clock::now() - began_) : longest_wait;
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::min(left, longest_wait), [&] { return ended_.load(); });
  }
  if (error_) std::rethrow_exception(error_);
}

bool PoolCall::with_items(size_t settled, const std::function<void(Items&)>& use) {
  try {
    use(*items_);
  } catch (...) {
    end(std::current_exception());
    return false;
  }
  if (settled > 0 && unsettled_.fetch_sub(settled) == settled) {
    // The future then has the outputs to itself, and can move them.
    items_.reset();
    end(nullptr);
  }
  return true;
}

void PoolCall::cancel(const char* why) { end(std::make_exception_ptr(Cancelled(why))); }

void PoolCall::end(std::exception_ptr error) {
  std::lock_guard lock(mutex_);
  if (ended_) return;
  error_ = std::move(error);
  ended_ = true;
  changed_.notify_all();
}

Piece Piece::part(size_t offset, size_t length) const {
  Piece result = *this;
  result.first += offset;
  result.count = length;
  return result;
}

void Piece::fail(const std::string& cause) const {
  call->with_items(count, [&](Items& items) {
    for (size_t item = first; item < first + count; ++item) items.fail(item, cause);
  });
}

}  // namespace treadle::remote
