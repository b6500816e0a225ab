// Host work that runs in the background.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <list>
#include <memory>

#include <treadle/future.hpp>

namespace treadle::detail {

/// Work that may block, and so has threads apart from those that run kernels. Once released, it runs on one of them or
/// on a thread that waits for it, whichever comes first: a task may wait for another however few threads are free.
class Task final : public Completion, public std::enable_shared_from_this<Task> {
 public:
  explicit Task(std::move_only_function<void()> work);

  /// Lets it start. Called once. Other tasks may be waiting their turn, so it cannot fail.
  void release() noexcept;
  /// Runs it here, unless it is held or another thread has it.
  void try_run();
  /// Waits, and throws nothing.
  void finish();

  bool ready() override { return stage_ == Stage::done; }
  void wait() override;

 private:
  enum class Stage { held, released, running, done };

  std::move_only_function<void()> work_;
  /// Its place in the queue, until it is released.
  std::list<std::shared_ptr<Task>> place_{nullptr};
  std::atomic<Stage> stage_ = Stage::held;
  std::exception_ptr error_;
};

}  // namespace treadle::detail
