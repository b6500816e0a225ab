// Where commands must wait for each other, from the bytes that each reads and writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/backend.hpp"

namespace treadle::detail {

struct Allocation;

/// Addresses from `begin` up to `end`, and what a command does to them.
struct Access {
  uint64_t begin = 0, end = 0;
  bool reads = false, writes = false;

  bool overlaps(const Access& other) const { return begin < other.end && other.begin < end; }
  /// Whether their order matters.
  bool conflicts(const Access& other) const {
    return overlaps(other) && (writes ? other.reads || other.writes : reads && other.writes);
  }
};

/// An access by one of a script's commands, which keeps the memory alive.
struct Use : Access {
  uint32_t command = 0;
  std::shared_ptr<Allocation> allocation;
};

/// The uses of a script that its own barriers do not part from other submissions.
struct Edges {
  /// They include those before its first barrier, and those after its last.
  std::span<const Use> head, tail;
  bool has_barrier = false;
};

/// Sets each command's `stage`, `barrier` and `cut`. A command joins the earliest stage that it can, so that
/// independent chains of commands share their barriers. `uses` is in the order of the commands.
Edges place_barriers(std::span<Command> commands, std::span<const Use> uses, DeviceKind kind);

/// The accesses since the last barrier.
class Hazards {
 public:
  /// Notes `uses`. Returns whether they need a barrier first, which they always get if `force` is set.
  bool admit(std::span<const Use> uses, bool force = false);
  /// The same for a whole script.
  bool admit(const Edges& script, bool force = false);

 private:
  std::vector<Access> pending_;
};

}  // namespace treadle::detail
