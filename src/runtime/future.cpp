#include <treadle/future.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <list>
#include <mutex>
#include <thread>

#include "runtime/per_process.hpp"

namespace treadle::detail {
namespace {

/// A step that follows some work. Whoever waits for it first runs it, so no wait depends on the background thread.
class Chained final : public Completion {
 public:
  Chained(std::shared_ptr<Completion> before, std::function<void()> step)
      : before_(std::move(before)), step_(std::move(step)) {}

  bool ready() override { return done_; }
  void wait() override {
    finish();
    if (error_) std::rethrow_exception(error_);
  }

  /// Whether `finish` has no work to wait for.
  bool runnable() const { return !before_ || before_->ready(); }

  void finish() {
    std::lock_guard lock(mutex_);
    if (done_) return;
    try {
      std::exchange(step_, nullptr)();
    } catch (...) {
      error_ = std::current_exception();
    }
    done_ = true;
  }

 private:
  const std::shared_ptr<Completion> before_;
  std::function<void()> step_;
  std::mutex mutex_;
  std::exception_ptr error_;
  std::atomic<bool> done_ = false;
};

/// The thread that runs steps for which nobody waits. Once it has stopped, they run when they are waited for.
class Waiter {
 public:
  void add(std::shared_ptr<Chained> step) {
    std::lock_guard lock(mutex_);
    added_.push_back(std::move(step));
    changed_.notify_one();
  }

  void stop() {
    {
      std::lock_guard lock(mutex_);
      stopping_ = true;
      changed_.notify_one();
    }
    if (thread_.get_id() != std::this_thread::get_id()) thread_.join();
  }

 private:
  // Steps may follow work on several devices, so it polls. The pause grows with the wait and adds about a quarter to
  // it.
  static constexpr std::chrono::microseconds shortest_pause{20}, longest_pause{1000};

  void serve() {
    std::list<std::shared_ptr<Chained>> steps;
    for (auto pause = shortest_pause;; pause = std::min(pause + pause / 4, longest_pause)) {
      {
        std::unique_lock lock(mutex_);
        auto news = [&] { return stopping_ || !added_.empty(); };
        steps.empty() ? changed_.wait(lock, news) : void(changed_.wait_for(lock, pause, news));
        if (stopping_) return;
        if (!added_.empty()) pause = shortest_pause;
        steps.splice(steps.end(), added_);
      }
      steps.remove_if([](const auto& step) { return step->runnable() && (step->finish(), true); });
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Chained>> added_;
  bool stopping_ = false;
  std::thread thread_{[this] { serve(); }};
};

}  // namespace

std::shared_ptr<Completion> chain(std::shared_ptr<Completion> before, std::function<void()> step) {
  auto chained = std::make_shared<Chained>(std::move(before), std::move(step));
  if (chained->runnable())
    chained->finish();
  else
    per_process<Waiter>().add(chained);
  return chained;
}

}  // namespace treadle::detail
