#include "runtime/fiber.hpp"

#include <ucontext.h>

#include <new>

#include "runtime/system.hpp"

namespace treadle::system {

struct Fiber::State {
  Pages stack;
  std::function<void()> body;
  ucontext_t own, caller;
  /// `makecontext` can pass no pointer.
  static inline thread_local State* resumed = nullptr;
};

Fiber::Fiber(size_t stack_bytes) : state_(new State{map_data(stack_bytes)}) {
  if (!state_->stack) throw std::bad_alloc();
}

Fiber::~Fiber() = default;

void Fiber::start(std::function<void()> body) {
  state_->body = std::move(body);
  getcontext(&state_->own);
  state_->own.uc_stack = {.ss_sp = state_->stack.get(), .ss_size = state_->stack.get_deleter().bytes};
  state_->own.uc_link = &state_->caller;
  const auto run = [] {
    State& state = *State::resumed;
    state.body();
    state.body = nullptr;
  };
  makecontext(&state_->own, run, 0);
}

void Fiber::resume() {
  State::resumed = state_.get();
  swapcontext(&state_->caller, &state_->own);
}

void Fiber::pause() { swapcontext(&state_->own, &state_->caller); }

bool Fiber::done() const { return !state_->body; }

}  // namespace treadle::system
