// Where a workgroup keeps its lines, and which thread works on which.
#pragma once

#include <treadle/ops/vectors.hpp>

#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

/// On a GPU the lines are in workgroup memory, and all threads share the work on each.
class GroupTile {
 public:
  /// Of the plan's lines, only the first `held` exist.
  GroupTile(const Plan& plan, uint32_t held) : plan_(plan), held_(held) {}

  uint32_t start_of(uint32_t line) const { return line * plan_.line_pitch; }
  Complex get(uint32_t at) const { return dynamic_shared<Complex>()[at]; }
  void set(uint32_t at, Complex value) const { dynamic_shared<Complex>()[at] = value; }
  void meet() const { barrier(); }

  /// Calls `visit(line, item)` for this thread's share.
  void for_each(const Deal& deal, auto visit) const {
    for (uint32_t task = local_id().x; task < deal.count * plan_.lines; task += threads)
      if (const Item own = item_of(deal, task); own.line < held_) visit(own.line, own.item);
  }

  /// Calls `finish(line, item, fetch(line, item))` likewise, with several fetches under way at once.
  void for_each(const Deal& deal, auto fetch, auto finish) const {
    constexpr uint32_t batch = 4;
    const uint32_t tasks = deal.count * plan_.lines;
    for (uint32_t first = local_id().x; first < tasks; first += batch * threads) {
      std::array<Item, batch> items;
      std::array<decltype(fetch(0, 0)), batch> fetched;
      unrolled<batch>([&](uint32_t i) {
        items[i] = item_of(deal, std::min(first + i * threads, tasks - 1));
        fetched[i] = fetch(std::min(items[i].line, held_ - 1), items[i].item);
      });
      unrolled<batch>([&](uint32_t i) {
        if (first + i * threads < tasks) finish(items[i].line, items[i].item, fetched[i]);
      });
    }
  }

 private:
  struct Item {
    uint32_t line, item;
  };
  static Item item_of(const Deal& deal, uint32_t task) {
    const Division split = deal.fastest.divide(task);
    return deal.across ? Item{split.remainder, split.quotient} : Item{split.quotient, split.remainder};
  }

  const Plan& plan_;
  uint32_t held_;
};

/// On the CPU each thread, which is a lane of a vector, has a line of its own. All take the same steps, so an access
/// to the tile is one vector's, and the twiddles are worked out once for all.
class LaneTile {
 public:
  /// Each of up to 16 parts may have a point of padding.
  using Memory = float[2 * (lane_points + 16)];

  /// Lanes past the `held` lines repeat the last, and so need no mask.
  LaneTile(Memory& memory, uint32_t held) : memory_(memory), line_(std::min(local_id().x, held - 1)) {}

  uint32_t start_of(uint32_t /*line*/) const { return 0; }
  Complex get(size_t at) const { return {memory_[2 * at], memory_[2 * at + 1]}; }
  void set(size_t at, Complex value) const { memory_[2 * at] = value.x, memory_[2 * at + 1] = value.y; }
  void meet() const {}

  void for_each(const Deal& deal, auto visit) const {
    for (uint32_t item = 0; item < deal.count; ++item) visit(line_, item);
  }
  void for_each(const Deal& deal, auto fetch, auto finish) const {
    for_each(deal, [&](uint32_t line, uint32_t item) { finish(line, item, fetch(line, item)); });
  }

 private:
  Memory& memory_;
  uint32_t line_;
};

}  // namespace treadle::ops::fft
