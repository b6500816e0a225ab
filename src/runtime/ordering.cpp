#include "runtime/ordering.hpp"

#include <algorithm>

namespace treadle::detail {
namespace {

/// Past this many pending accesses a barrier, about 2 µs, costs less than searching them for every command.
constexpr size_t most_pending = 256;

// Watchdogs give a batch about two seconds. The slowest GPUs manage 100 GFLOP/s, and a product of matrices that fill
// 64 MiB is some 50 GFLOP, so a batch ends once it has bound that much; a card is at least sixteen times as fast.
// Many small commands end a batch too.
constexpr uint64_t batch_bytes(DeviceKind kind) { return uint64_t{kind == DeviceKind::discrete ? 1024U : 64U} << 20; }
constexpr size_t batch_commands = 1024;

}  // namespace

bool Hazards::admit(std::span<const Use> uses, bool force) {
  auto conflicts = [&](const Access& use) {
    return std::ranges::any_of(pending_, [&](const Access& earlier) {
      return earlier.overlaps(use) && (earlier.writes ? use.reads || use.writes : earlier.reads && use.writes);
    });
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
  Edges edges{uses, uses};
  Hazards hazards;
  size_t next = 0, batch_start = 0;
  uint64_t bound = 0;
  for (size_t index = 0; index < commands.size(); ++index) {
    Command& command = commands[index];
    command.cut = bound >= batch_bytes(kind) || index - batch_start >= batch_commands;
    if (command.cut) bound = 0, batch_start = index;

    size_t first = next;
    for (; next < uses.size() && uses[next].command == index; ++next) bound += uses[next].end - uses[next].begin;
    // Nothing may straddle a timestamp.
    command.barrier = hazards.admit(uses.subspan(first, next - first), std::holds_alternative<Stamp>(command.action));
    if (command.barrier) edges = {edges.has_barrier ? edges.head : uses.first(first), uses.subspan(first), true};
  }
  return edges;
}

}  // namespace treadle::detail
