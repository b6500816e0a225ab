#include "runtime/ordering.hpp"

#include <algorithm>
#include <ranges>

namespace treadle::detail {
namespace {

/// Past this many pending accesses a barrier, about 2 µs, costs less than searching them for every command.
constexpr size_t most_pending = 256;

// Watchdogs give a batch about two seconds. The slowest GPUs manage 100 GFLOP/s, and a product of matrices that fill
// 64 MiB is some 50 GFLOP, so a batch ends once it has bound that much; a card is at least sixteen times as fast.
// Many small commands end a batch too.
constexpr uint64_t batch_bytes(DeviceKind kind) { return uint64_t{kind == DeviceKind::discrete ? 1024U : 64U} << 20; }
constexpr size_t batch_commands = 1024;

/// Stages that are open together write no more than a large GPU's cache holds, so that the next finds its inputs there.
constexpr uint64_t most_written = 32 << 20;

uint64_t bytes_written(const auto& accesses) {
  uint64_t bytes = 0;
  for (const Access& access : accesses) bytes += access.writes ? access.end - access.begin : 0;
  return bytes;
}

/// The stages that commands may still join, and what those already in them access.
class Stages {
 public:
  uint32_t last() const { return last_; }

  /// No command from now on joins a stage before the last, or before a new one if it must come `after_all`.
  void close(bool after_all) {
    first_ = std::max(first_, last_ + after_all);
    std::erase_if(placed_, [&](const Placed& access) { return access.stage < first_; });
    written_ = bytes_written(placed_);
  }

  /// Notes a command's `uses`, and returns the earliest stage that comes after all that they conflict with.
  uint32_t join(std::span<const Use> uses) {
    if (placed_.size() > most_pending) close(true);
    if (first_ < last_ && written_ + bytes_written(uses) > most_written) close(false);
    written_ += bytes_written(uses);
    uint32_t stage = first_;
    for (const Placed& earlier : placed_ | std::views::reverse) {
      if (stage > last_) break;
      if (earlier.stage >= stage && std::ranges::any_of(uses, [&](const Use& use) { return use.conflicts(earlier); }))
        stage = earlier.stage + 1;
    }
    for (const Use& use : uses) placed_.push_back({use, stage});
    last_ = std::max(last_, stage);
    return stage;
  }

 private:
  struct Placed : Access {
    uint32_t stage;
  };

  std::vector<Placed> placed_;
  uint32_t first_ = 0, last_ = 0;
  uint64_t written_ = 0;
};

}  // namespace

bool Hazards::admit(std::span<const Use> uses, bool force) {
  auto conflicts = [&](const Access& use) {
    return std::ranges::any_of(pending_, [&](const Access& earlier) { return earlier.conflicts(use); });
  };
  bool barrier = force || pending_.size() > most_pending || std::ranges::any_of(uses, conflicts);
  if (barrier) pending_.clear();
  pending_.insert(pending_.end(), uses.begin(), uses.end());
  return barrier;
}

bool Hazards::admit(const Edges& script, bool force) {
  bool barrier = admit(script.head, force);
  if (script.has_barrier) admit(script.tail, true);
  return barrier;
}

Edges place_barriers(std::span<Command> commands, std::span<const Use> uses, DeviceKind kind) {
  Edges edges{{}, uses};
  Stages stages;
  size_t next = 0, batch_start = 0;
  uint64_t bound = 0;
  for (size_t index = 0; index < commands.size(); ++index) {
    Command& command = commands[index];
    command.cut = bound >= batch_bytes(kind) || index - batch_start >= batch_commands;
    if (command.cut) bound = 0, batch_start = index;

    size_t first = next;
    for (; next < uses.size() && uses[next].command == index; ++next) bound += uses[next].end - uses[next].begin;
    // Nothing may straddle a timestamp.
    const bool stamps = std::holds_alternative<Stamp>(command.action);
    if (stamps || command.cut) stages.close(stamps);
    const uint32_t last = stages.last();
    command.stage = stages.join(uses.subspan(first, next - first));
    command.barrier = command.stage > last;
    if (command.stage == 0) edges.head = uses.first(next);
    if (command.barrier) edges.tail = uses.subspan(first), edges.has_barrier = true;
  }
  return edges;
}

}  // namespace treadle::detail
