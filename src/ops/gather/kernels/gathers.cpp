// Gathers and scatters.
#include <cmath>

#include <treadle/kernel/check_index.hpp>

#include "ops/common/kernels/words.hpp"
#include "ops/gather/kernels/plan.hpp"

namespace treadle::gathering {

using ops::Hand;

inline int64_t index_at(const Lookup& lookup, const std::byte* indices, int64_t position) {
  if (lookup.wide != 0) return reinterpret_cast<const int64_t*>(indices)[position];
  return reinterpret_cast<const int32_t*>(indices)[position];
}

/// The offset that `index` gives on `axis`. If `used` and out of range, the thread ends and reports its `position`.
inline int64_t offset_on(const Lookup::Axis& axis, int64_t index, int64_t position, bool used = true) {
  const uint64_t place = static_cast<uint64_t>(index) + (index < 0 ? axis.extent : 0);
  check_index(!used | (place < axis.extent), "indices", static_cast<uint32_t>(position), index, axis.extent);
  return static_cast<uint32_t>(place) * axis.stride;
}

/// The offset that the indices from `position` on give together.
inline int64_t offset_of(const Lookup& lookup, const std::byte* indices, int64_t position) {
  int64_t offset = 0;
  for (uint32_t k = 0; k < lookup.depth; ++k)
    offset += offset_on(lookup.axes[k], index_at(lookup, indices, position + k), position + k);
  return offset;
}

/// Moves words of `bytes` from the data to the list, or with `Scatters` the other way.
template <bool Scatters>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(ops::deal_group) void move(const ops::Deal<3>& deal,
                                                                          const Lookup& lookup, uint32_t bytes,
                                                                          std::span<const std::byte> indices,
                                                                          std::span<const std::byte> from,
                                                                          std::span<std::byte> to) {
  if (!Hand<3>::is_dealt(deal)) return;
  const Hand<3> hand(deal);
  const auto move_with = [&](auto chosen) {
    const auto in_list = [&](uint32_t slot) { return hand.offset(0, slot); };
    const auto in_data = [&](uint32_t slot) { return hand.offset(1, slot) + chosen(slot); };
    if constexpr (Scatters)
      ops::move_words(hand, bytes, from.data(), in_list, to.data(), in_data);
    else
      ops::move_words(hand, bytes, from.data(), in_data, to.data(), in_list);
  };
  // Within a slice, a CPU's lanes share their index and so move together.
  if (target::has(Feature::cpu) && deal.strides[2] == 0)
    return move_with([offset = offset_of(lookup, indices.data(), hand.first(2))](uint32_t) { return offset; });

  const auto each = [&](auto visit) { hand.each<ops::copy_slots>(visit); };
  ops::Slots<int64_t> offsets, values;
  each([&](uint32_t slot) { offsets[slot] = 0; });
  for (uint32_t k = 0; k < lookup.depth; ++k) {
    hand.read_each<ops::copy_slots>(2, values, [&](int64_t at) { return index_at(lookup, indices.data(), at + k); });
    each([&](uint32_t slot) {
      offsets[slot] += offset_on(lookup.axes[k], values[slot], hand.offset(2, slot) + k, hand.holds(slot));
    });
  }
  move_with([&](uint32_t slot) { return offsets[slot]; });
}

/// The values are those of `ScatterReduction`.
enum Reduction : uint8_t { none, add, multiply, min, max };

template <class T>
T combined(uint32_t reduction, T old, T update) {
  using Wrapping =
      typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
  if (reduction == add) return static_cast<Wrapping>(old) + static_cast<Wrapping>(update);
  if (reduction == multiply) return static_cast<Wrapping>(old) * static_cast<Wrapping>(update);
  if (reduction == none) return update;
  bool stays = reduction == min ? old < update : old > update;
  if constexpr (!std::is_integral_v<T>) stays |= std::isnan(old);
  return stays ? old : update;
}

/// Without `Atomic`, no two threads may reach one element.
template <class T, bool Atomic>
TREADLE_KERNEL TREADLE_UNCHECKED void combine(const Combination& plan, const Lookup& lookup,
                                              std::span<const std::byte> indices, std::span<const T> updates,
                                              std::span<T> data) {
  const auto own = plan.threads.offsets(thread_id().x);
  if constexpr (Atomic) {
    const T update = updates.data()[own[0]];
    const std::atomic_ref<T> element(data.data()[own[1] + offset_of(lookup, indices.data(), own[2])]);
    if (plan.reduction == add) return static_cast<void>(element.fetch_add(update, std::memory_order_relaxed));
    T old = element.load(std::memory_order_relaxed);
    while (!element.compare_exchange_weak(old, combined(plan.reduction, old, update), std::memory_order_relaxed)) {
    }
  } else {
    for (uint32_t turn = 0; turn < plan.turn_count; ++turn) {
      const auto more = plan.turns.offsets(turn);
      T& element = data.data()[own[1] + offset_of(lookup, indices.data(), own[2] + more[2])];
      element = combined(plan.reduction, element, updates.data()[own[0] + more[0]]);
    }
  }
}

/// The same on a CPU, for updates that are `count` rows of `length`. Each group (x) reads every index, and takes the
/// rows that a hash of their place gives it, in one stretch (y) of `row_stretch` elements.
template <class T>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(16) void combine_rows(const Rows& plan, const Lookup& lookup,
                                                                     std::span<const std::byte> indices,
                                                                     std::span<const T> updates, std::span<T> data) {
  target::require(Feature::cpu);
  if (subgroup::id() != 0) return;
  const size_t first = size_t{group_id().y} * row_stretch, lanes = subgroup::size(), lane = subgroup::lane();
  const size_t length = std::min<size_t>(row_stretch, plan.length - first);
  for (int64_t row = 0; row < plan.count; ++row) {
    const int64_t offset = offset_of(lookup, indices.data(), plan.origins[2] + row * plan.strides[2]);
    if ((offset * 0x9e3779b97f4a7c15 >> 32) * group_count().x >> 32 != group_id().x) continue;
    const T* const from = updates.data() + (plan.origins[0] + row * plan.strides[0]) + first;
    T* const to = data.data() + (plan.origins[1] + offset) + first;
    const auto merge = [&](size_t at) { to[at] = combined(plan.reduction, to[at], from[at]); };
    size_t done = 0;
    for (; done + lanes <= length; done += lanes) merge(done + lane);
    if (subgroup::lane() < static_cast<uint32_t>(length - done)) merge(done + lane);
  }
}

}  // namespace treadle::gathering

using treadle::gathering::combine;
TREADLE_INSTANTIATE(treadle_gather, treadle::gathering::move<false>);
TREADLE_INSTANTIATE(treadle_scatter, treadle::gathering::move<true>);
// Each is indexed by whether it is atomic.
TREADLE_INSTANTIATE(treadle_scatter_f32, std::array{&combine<float, false>, &combine<float, true>});
TREADLE_INSTANTIATE(treadle_scatter_i32, std::array{&combine<int32_t, false>, &combine<int32_t, true>});
TREADLE_INSTANTIATE(treadle_scatter_i64, std::array{&combine<int64_t, false>, &combine<int64_t, true>});

using treadle::gathering::combine_rows;
TREADLE_INSTANTIATE(treadle_scatter_rows_f32, combine_rows<float>);
TREADLE_INSTANTIATE(treadle_scatter_rows_i32, combine_rows<int32_t>);
TREADLE_INSTANTIATE(treadle_scatter_rows_i64, combine_rows<int64_t>);
