// Where a workgroup keeps its lines, and which thread works on which.
#pragma once

#include <treadle/ops/vectors.hpp>

#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

/// The lines that this workgroup takes.
class Block {
 public:
  explicit Block(const Plan& plan) : plan_(plan) {
    const auto [rest, x] = plan.boxes[0].divide(group_id().x);
    const auto [z, y] = plan.boxes[1].divide(rest);
    first_ = {x * plan.box[0].divisor, y * plan.box[1].divisor, z};
  }

  uint32_t held() const {
    return std::min(plan_.box[0].divisor, plan_.extents[0] - first_.x) *
           std::min(plan_.box[1].divisor, plan_.extents[1] - first_.y);
  }
  /// The element at which one of them starts.
  uint32_t origin(const Side& side, uint32_t line) const { return along(side.strides, line); }
  /// Its number among the cuts of a long line.
  uint32_t cut(uint32_t line) const { return along(plan_.cut_axis, line); }

 private:
  uint32_t along(const std::array<uint32_t, 3>& strides, uint32_t line) const {
    // The CPU's boxes are flat.
    const Division inside = target::has(Feature::cpu) ? Division{0, line} : plan_.box[0].divide(line);
    return (first_.x + inside.remainder) * strides[0] + (first_.y + inside.quotient) * strides[1] +
           first_.z * strides[2];
  }

  const Plan& plan_;
  Index3 first_;
};

/// On a GPU the lines are in workgroup memory, and all threads share the work on each.
class GroupTile {
 public:
  /// Of the plan's lines, only the first `held` exist.
  GroupTile(const Plan& plan, uint32_t held) : plan_(plan), held_(held) {}

  uint32_t start_of(uint32_t line) const { return line * plan_.line_pitch; }
  /// Where in a line the transform numbered `index` starts, once enough stages have run: its digits, reversed.
  uint32_t position_of(uint32_t index) const {
    uint32_t position = index * plan_.stages[0].leg;
    unrolled<most_stages>([&](uint32_t i) {
      if (i != 0 && (i < most_cuda_stages || !target::has(Feature::cuda)))
        position += plan_.stages[i].done.quotient(index) * plan_.stages[i].carry;
    });
    return position;
  }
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

  /// Calls `finish(line, item, share, compute(line, item, share))` for each share of a large prime's butterflies. All
  /// shares of one are computed before any is finished.
  void for_each_share(const Stage& stage, auto compute, auto finish) const {
    const Division own = stage.at_once.divide(local_id().x);
    const uint32_t tasks = stage.deal.count * plan_.lines, share = own.quotient;
    for (uint32_t first = 0; first < tasks; first += stage.at_once.divisor) {
      const Item item = item_of(stage.deal, first + own.remainder);
      const bool busy = share < shares_of(stage.radix) && first + own.remainder < tasks && item.line < held_;
      decltype(compute(0, 0, 0)) computed{};
      if (busy) computed = compute(item.line, item.item, share);
      barrier();
      if (busy) finish(item.line, item.item, share, computed);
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
  /// Each of up to 16 parts may have a point of padding, and half a spectrum has one point more.
  using Memory = float[2 * (lane_points + 16 + 1)];
  /// What `position_of` gives, with room for the last vector to overrun.
  using Positions = uint32_t[lane_points + lanes];

  /// For a subgroup that has `held` of the block's lines, from `first`. Its other lanes repeat the last, and so need no
  /// mask.
  LaneTile(const Plan& plan, uint32_t first, uint32_t held, Memory& memory, Positions& positions)
      : plan_(plan), first_(first), held_(held), memory_(memory), positions_(positions) {
    const size_t lane = subgroup::lane();
    positions[0] = 0;
    for (uint32_t index = 0; index < plan.stage_count; ++index) {
      const Stage& stage = plan.stages[index];
      for (size_t digit = 1, done = stage.done.divisor; digit < stage.radix; ++digit)
        for (size_t i = 0; i < done; i += subgroup::size()) {
          subgroup::barrier();
          positions[digit * done + i + lane] = positions[i + lane] + digit * stage.leg;
        }
    }
    subgroup::barrier();
    positions[plan.length] = place_of(plan.length);
    subgroup::barrier();
  }

  uint32_t first() const { return first_; }
  uint32_t held() const { return held_; }
  /// This lane's line.
  uint32_t line() const { return first_ + std::min(subgroup::lane(), held_ - 1); }

  uint32_t start_of(uint32_t /*line*/) const { return 0; }
  /// Where point `k` lies before the stages, and result `k` after them. Both have a spare place at the line's length.
  uint32_t place_of(uint32_t k) const { return k + plan_.part.quotient(k) * (plan_.pitch - plan_.part.divisor); }
  uint32_t position_of(uint32_t k) const { return positions_[k]; }
  Complex get(size_t at) const { return {memory_[2 * at], memory_[2 * at + 1]}; }
  void set(size_t at, Complex value) const { memory_[2 * at] = value.x, memory_[2 * at + 1] = value.y; }
  void meet() const {}

  void for_each(const Deal& deal, auto visit) const {
    for (uint32_t item = 0; item < deal.count; ++item) visit(line(), item);
  }
  void for_each_share(const Stage& stage, auto compute, auto finish) const {
    for_each(stage.deal, [&](uint32_t line, uint32_t item) {
      decltype(compute(0, 0, 0)) computed[shares_of(largest_prime)];
      for (uint32_t share = 0; share < shares_of(stage.radix); ++share) computed[share] = compute(line, item, share);
      for (uint32_t share = 0; share < shares_of(stage.radix); ++share) finish(line, item, share, computed[share]);
    });
  }

 private:
  const Plan& plan_;
  uint32_t first_, held_;
  Memory& memory_;
  const Positions& positions_;
};

/// Calls `run(block, tile)` in a kernel for GPUs or, if it is `ByLanes`, in one for the CPU.
template <bool ByLanes>
void with_tile(const Plan& plan, auto run) {
  const Block block(plan);
  if constexpr (ByLanes) {
    target::require(Feature::cpu);
    LaneTile::Memory memory;
    TREADLE_SHARED LaneTile::Positions positions;
    const uint32_t first = subgroup::id() * subgroup::size();
    if (target::has(Feature::cpu) && first < block.held())
      run(block, LaneTile(plan, first, std::min(block.held() - first, subgroup::size()), memory, positions));
  } else if (!target::has(Feature::cpu)) {
    run(block, GroupTile(plan, block.held()));
  }
}

}  // namespace treadle::ops::fft
