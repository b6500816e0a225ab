// The opposite of a lock guard.
#pragma once

#include <mutex>

namespace treadle::detail {

/// Lets go of a lock for a scope.
struct Unlocked {
  explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock(lock) { lock.unlock(); }
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() { lock.lock(); }
  std::unique_lock<std::mutex>& lock;
};

}  // namespace treadle::detail
