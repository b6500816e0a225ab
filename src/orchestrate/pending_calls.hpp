// The order among calls that were started without waiting.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <treadle/arguments.hpp>

#include "orchestrate/task.hpp"

namespace treadle::detail {

/// Calls run at once, except that each follows the earlier ones with which it shares memory that either writes.
class PendingCalls {
 public:
  PendingCalls() = default;
  PendingCalls(const PendingCalls&) = delete;
  ~PendingCalls() { wait(); }

  /// Runs `work` in its turn. If a call whose results it reads fails first, it fails in the same way and does not run.
  /// This waits while very many are pending.
  std::shared_ptr<Completion> add(std::span<const Binding> bindings, std::move_only_function<void()> work);
  /// Waits for those that a call with `bindings` must follow, and throws the error of one whose results it reads.
  void wait_for(std::span<const Binding> bindings);
  /// Waits for all so far.
  void wait();

 private:
  struct Call {
    uint64_t number = 0;
    std::vector<Binding> bindings;
    std::shared_ptr<Task> task;
    /// How many earlier calls it still waits for.
    size_t awaited = 0;
    /// The later calls that wait for it, and whether each reads its results.
    std::vector<std::pair<Call*, bool>> followers;
    std::exception_ptr error;
  };

  void run(std::list<Call>::iterator call, std::move_only_function<void()>& work);
  void finish_oldest(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::list<Call> calls_;
  uint64_t count_ = 0;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace treadle::detail
