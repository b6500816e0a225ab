// Runs a debug image: one thread at a time, in order, each until it returns or comes to a barrier.
#pragma once

#include <cstddef>

#include "runtime/backend.hpp"
#include "runtime/system.hpp"

namespace treadle::detail {

/// A debug image that is loaded where a debugger sees it.
class DebugCode {
 public:
  explicit DebugCode(const Program& program) : program_(program), library_(program.image.code) {}

  /// Runs the launch that `block` describes, on this thread.
  void run(const std::byte* block) const;

 private:
  const Program& program_;
  system::Library library_;
};

}  // namespace treadle::detail
