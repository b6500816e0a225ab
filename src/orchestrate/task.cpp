#include "orchestrate/task.hpp"

#include <algorithm>
#include <condition_variable>
#include <experimental/scope>
#include <list>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/per_process.hpp"

namespace treadle::detail {
namespace {

/// Threads for tasks, started when all so far are busy.
class Workers {
 public:
  Workers() { add_thread(); }

  void add(std::list<std::shared_ptr<Task>> task) noexcept {
    std::lock_guard lock(mutex_);
    if (stopping_) return;
    tasks_.splice(tasks_.end(), task);
    try {
      if (tasks_.size() > idle_ && threads_.size() < most_threads_) add_thread();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the threads so far will get to it
    }
    changed_.notify_one();
  }

  /// Waits for the tasks that are running. The others run if they are waited for.
  void stop() {
    {
      std::lock_guard lock(mutex_);
      stopping_ = true;
      changed_.notify_all();
    }
    for (std::thread& thread : threads_)
      if (thread.joinable() && thread.get_id() != std::this_thread::get_id()) thread.join();
  }

 private:
  void add_thread() {
    ++idle_;
    const std::experimental::scope_fail undo([this] { --idle_; });
    threads_.emplace_back([this] { serve(); });
  }

  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
      if (stopping_) return;
      auto task = std::move(tasks_.front());
      tasks_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(task, nullptr)->try_run();
      lock.lock();
      ++idle_;
    }
  }

  /// One for each core, and as many again that wait for devices.
  const size_t most_threads_ = std::max(2 * system::core_count(), 16U);
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Task>> tasks_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopping_ = false;
};

/// A task may be starting a driver, whose exit handlers would run before any that were registered earlier. The main
/// thread's own objects are destroyed before them all.
struct StopAtExit {
  ~StopAtExit() { per_process<Workers>().stop(); }
};

}  // namespace

Task::Task(std::move_only_function<void()> work) : work_(std::move(work)) {
  per_process<Workers>();  // so that `release` finds a thread
}

void Task::release() noexcept {
  if (static thread_local bool asked = false; !std::exchange(asked, true) && system::is_main_thread())
    static thread_local const StopAtExit guard;
  place_.front() = shared_from_this();
  stage_ = Stage::released;
  stage_.notify_all();
  per_process<Workers>().add(std::move(place_));
}

void Task::try_run() {
  if (Stage expected = Stage::released; !stage_.compare_exchange_strong(expected, Stage::running)) return;
  try {
    std::exchange(work_, nullptr)();
  } catch (...) {
    error_ = std::current_exception();
  }
  stage_ = Stage::done;
  stage_.notify_all();
}

void Task::finish() {
  stage_.wait(Stage::held);
  try_run();
  // ThreadSanitizer sees this load, and not the one that `wait` makes inside the standard library.
  while (stage_ != Stage::done) stage_.wait(Stage::running);
}

void Task::wait() {
  finish();
  if (error_) std::rethrow_exception(error_);
}

}  // namespace treadle::detail
