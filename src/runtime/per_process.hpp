// An object that has threads, which a forked child must make anew.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "runtime/system.hpp"

namespace treadle::detail {

/// This process's `T`, whose `stop` is called at exit or when the runtime is unloaded. It is never freed, so the
/// destructors of other statics may still use it.
template <class T>
T& per_process() {
  struct Made {
    const uint32_t fork_depth = system::fork_depth();
    T value;
  };
  static std::atomic<Made*> current;
  static const struct Stopper {
    Stopper() { system::on_fork(nullptr, nullptr, nullptr); }  // forks are counted from here on
    ~Stopper() {
      if (Made* last = current; last && last->fork_depth == system::fork_depth()) last->value.stop();
    }
  } stopper;
  Made* found = current;
  if (found && found->fork_depth == system::fork_depth()) return found->value;
  auto made = std::make_unique<Made>();
  if (current.compare_exchange_strong(found, made.get())) return made.release()->value;
  made->value.stop();
  return found->value;
}

}  // namespace treadle::detail
