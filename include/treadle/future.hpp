// The result of work that may still be running.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace treadle {

namespace detail {

/// Something that finishes. A null pointer stands for one that has already succeeded.
class Completion {
 public:
  virtual ~Completion() = default;
  virtual bool ready() = 0;
  /// Throws what went wrong.
  virtual void wait() = 0;
};

/// Runs `step` once `before` is ready, whether or not anyone waits. The result finishes with `step`.
std::shared_ptr<Completion> chain(std::shared_ptr<Completion> before, std::function<void()> step);

/// Stands for the value of a `Future<void>`.
struct Nothing {};

}  // namespace detail

/// A value, or an error, that will be there later. Copies share it, and dropping a future does not stop the work.
template <class T = void>
class Future {
 public:
  /// Where the value is put before the work finishes.
  using Slot = std::optional<std::conditional_t<std::is_void_v<T>, detail::Nothing, T>>;

  /// A future of nothing that has finished.
  Future()
    requires std::is_void_v<T>
  = default;
  explicit Future(std::shared_ptr<detail::Completion> completion, std::shared_ptr<Slot> slot = {})
      : completion_(std::move(completion)), slot_(std::move(slot)) {}

  /// Whether `wait` would return, or throw, at once.
  bool ready() const { return !completion_ || completion_->ready(); }

  /// Blocks until the work has finished, and throws its error if it had one.
  void wait() const {
    if (completion_) completion_->wait();
  }

  /// Waits, and gives the value.
  decltype(auto) get() const& {
    wait();
    if constexpr (!std::is_void_v<T>) return std::as_const(**slot_);
  }
  T get() && {
    wait();
    if constexpr (std::is_copy_constructible_v<T>)
      if (slot_.use_count() > 1) return **slot_;
    if constexpr (!std::is_void_v<T>) return std::move(**slot_);
  }

  /// A future of what `next` returns for this one's value. An error skips `next` and passes on. `next` runs on this
  /// thread if the value is already there, and otherwise on a thread that waits for it.
  template <class Next>
  auto then(Next next) const {
    auto call = [source = *this, next = std::move(next)]() mutable {
      if constexpr (std::is_void_v<T>)
        return source.wait(), next();
      else
        return next(source.get());
    };
    using Result = Future<decltype(call())>;
    auto slot = std::make_shared<typename Result::Slot>();
    auto step = [slot, call = std::make_shared<decltype(call)>(std::move(call))] {
      if constexpr (std::is_void_v<decltype((*call)())>)
        (*call)();
      else
        slot->emplace((*call)());
    };
    return Result(detail::chain(completion_, std::move(step)), slot);
  }

  // `co_await` gives the value. A coroutine that has to wait goes on in Treadle's waiting thread.
  bool await_ready() const { return ready(); }
  void await_suspend(auto coroutine) const {
    detail::chain(completion_, [coroutine] { coroutine.resume(); });
  }
  T await_resume() const { return get(); }

  /// What finishes when the work does.
  const std::shared_ptr<detail::Completion>& completion() const { return completion_; }

 private:
  std::shared_ptr<detail::Completion> completion_;
  std::shared_ptr<Slot> slot_;
};

}  // namespace treadle
