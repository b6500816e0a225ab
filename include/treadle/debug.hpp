// What a kernel tells the host: its prints, its failed assertions and, in a debug build, its races.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <treadle/error.hpp>
#include <treadle/reflection.hpp>

namespace treadle {

/// Receives what one submission printed, from any thread but one at a time. It must not use a device.
using PrintCallback = std::function<void(std::string_view)>;

/// Sends kernels' prints to `callback`, or to standard output if it is empty. Returns the callback that it replaces.
PrintCallback set_print(PrintCallback callback);

/// An `assert` in a kernel failed, and ended its thread.
class AssertionFailed : public Error {
 public:
  AssertionFailed(std::string kernel, std::string condition, SourceLine where, std::array<uint32_t, 3> thread);
  std::string kernel, condition;
  SourceLine where;
  /// Its `thread_id()`.
  std::array<uint32_t, 3> thread;
};

/// Two threads of a debug build used one element with nothing to order them, and at least one wrote it.
class DataRace : public Error {
 public:
  /// What one of the threads did. It and its group are counted x fastest.
  struct Access {
    SourceLine where;
    bool writes;
    uint32_t group, thread;
  };
  DataRace(std::string kernel, std::string memory, uint64_t index, Access first, Access second);
  /// `memory` is the name of the buffer or of the workgroup variable.
  std::string kernel, memory;
  uint64_t index;
  Access first, second;
};

}  // namespace treadle
