// A function with a stack of its own, which can stop part-way and go on later. Like system.hpp, this is the system's.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace treadle::system {

/// Runs only inside `resume`, on the caller's thread.
class Fiber {
 public:
  /// Throws `std::bad_alloc` if there is no memory for the stack.
  explicit Fiber(size_t stack_bytes);
  ~Fiber();

  /// Has the next `resume` call `body`, which must not throw.
  void start(std::function<void()> body);
  /// Runs the body until it pauses or returns.
  void resume();
  /// From inside the body: returns from `resume`.
  void pause();
  /// Whether the body has returned.
  bool done() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace treadle::system
