// The positions that one thread was dealt. For kernels only.
#pragma once

#include <algorithm>

#include <treadle/kernel.hpp>
#include <treadle/ops/deal.hpp>

namespace treadle::ops {

/// A thread's slots. On a GPU they are few and lie in registers. On the CPU they are many and lie in the first cache,
/// so that each step of a kernel is a tight loop and a choice between steps is made once for all of them.
template <size_t N>
class Hand {
 public:
  /// Whether this thread has anything to do; it must, to have a `Hand`.
  static bool is_dealt(const Deal<N>& deal) { return number() < deal.hands; }

  explicit Hand(const Deal<N>& deal)
      : deal_(deal), first_(deal.walk.offsets(number())), left_(deal.length - static_cast<uint32_t>(first_[N])) {}

  /// How many slots there are, where a GPU's thread has `Slots`.
  template <uint32_t Slots>
  uint32_t slots() const {
    return target::has(Feature::cpu) ? std::min((left_ - 1) / subgroup::size() + 1, cpu_hand) : Slots;
  }

  /// Calls `visit(slot)` for each of them.
  template <uint32_t Slots>
  void each(auto visit) const {
    each_from<Slots>(0, visit);
  }

  /// How far along the axis the position in `slot` is from `first`.
  uint32_t distance(uint32_t slot) const { return target::has(Feature::cpu) ? steps(slot) : slot * deal_.step; }

  /// Whether `slot` has a position. The first always has one, except in a CPU's lanes past the end.
  bool holds(uint32_t slot) const { return (slot == 0 && !target::has(Feature::cpu)) || distance(slot) < left_; }

  /// The offset in tensor `k` of the position in `slot`.
  int64_t offset(size_t k, uint32_t slot) const { return first_[k] + steps(slot) * deal_.strides[k]; }

  /// The offset of the first position of the thread, or on the CPU of its subgroup.
  int64_t first(size_t k) const { return first_[k]; }

  /// Gives `load(offset)` for the position in `slot`, and any value if there is none.
  auto read(size_t k, uint32_t slot, auto load) const -> decltype(load(int64_t{})) {
    if (target::has(Feature::cpu)) return holds(slot) ? load(offset(k, slot)) : decltype(load(int64_t{})){};
    // Reading the first position again takes no branch, so all of a thread's loads are in flight together.
    return load(offset(k, holds(slot) ? slot : 0));
  }

  /// Calls `visit(slot, offset)` for each slot that has a position, with its offset in tensor `k`.
  template <uint32_t Slots>
  void each_held(size_t k, auto visit) const {
    each_from<Slots>(each_whole(k, visit), [&](uint32_t slot) {
      if (holds(slot)) visit(slot, offset(k, slot));
    });
  }

  /// Sets `values[slot]` to `read(k, slot, load)` for each slot.
  template <uint32_t Slots>
  void read_each(size_t k, auto& values, auto load) const {
    const uint32_t done = each_whole(k, [&](uint32_t slot, int64_t at) { values[slot] = load(at); });
    each_from<Slots>(done, [&](uint32_t slot) { values[slot] = read(k, slot, load); });
  }

 private:
  template <uint32_t Slots>
  void each_from(uint32_t first, auto visit) const {
    const uint32_t count = slots<Slots>();
#pragma unroll
    for (uint32_t slot = first; slot < count; ++slot) visit(slot);
  }

  /// Calls `visit(slot, offset)` for the slots that are whole vectors of a CPU in tensor `k`, and counts them. They
  /// need no mask and no test of the stride, which on AVX2 cost four times what the access does.
  uint32_t each_whole(size_t k, auto visit) const {
    if (!target::has(Feature::cpu) || deal_.strides[k] != 1) return 0;
    const uint32_t count = std::min(left_ / subgroup::size(), cpu_hand);
    for (size_t slot = 0; slot < count; ++slot) visit(slot, first_[k] + slot * subgroup::size() + subgroup::lane());
    return count;
  }

  static uint32_t number() {
    if (!target::has(Feature::cpu)) return thread_id().x;
    return group_id().x * (deal_group / subgroup::size()) + subgroup::id();
  }
  static uint32_t steps(uint32_t slot) {
    return target::has(Feature::cpu) ? slot * subgroup::size() + subgroup::lane() : slot;
  }

  const Deal<N>& deal_;
  std::array<int64_t, N + 1> first_;
  uint32_t left_;
};

/// A value for each slot of a `Hand`. A GPU's compiler keeps only those that are used.
template <class T>
using Slots = std::array<T, cpu_hand>;

}  // namespace treadle::ops
