// Operations among the threads of a workgroup. Each holds barriers, so every thread that has not returned must call it.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include <treadle/kernel/attributes.hpp>
#include <treadle/kernel/subgroup.hpp>
#include <treadle/kernel/threads.hpp>

namespace treadle {
namespace detail {

/// Combines one value from each of the group's subgroups before `end`, in order, so that every thread gets the same
/// bits.
///
/// Subgroups post their values 32 at a time. A subgroup that has returned posts nothing, and workgroup memory starts
/// with no set value, so each one that posts flips its bit in a word that all have read beforehand. That takes two
/// barriers where clearing the slots would take three.
template <class T, class Combine>
T across_subgroups(T value, T result, Combine combine, uint32_t end = UINT32_MAX) {
  constexpr uint32_t slot_count = 32;
  TREADLE_SHARED T slots[slot_count];
  TREADLE_SHARED uint32_t flips;
  const Index3 size = group_size();
  const uint32_t count = (size.x * size.y * size.z + subgroup::size() - 1) / subgroup::size();
  const bool leads = previous_lane(subgroup::ballot(true)) == subgroup::lane();
  for (uint32_t first = 0; first < count; first += slot_count) {
    const uint32_t before = flips, own = subgroup::id() - first;
    barrier();
    if (leads && own < slot_count) {
      slots[own] = value;
      std::atomic_ref(flips).fetch_xor(1U << own, std::memory_order_relaxed);
    }
    barrier();
    const uint32_t posted = before ^ flips;
    for (uint32_t slot = 0; slot < slot_count && first + slot < count; ++slot) {
      const T combined = combine(result, slots[slot]);
      result = (posted >> slot & 1) != 0 && first + slot < end ? combined : result;
    }
  }
  return result;
}

/// The type in which a group adds numbers of type `T`: one that wraps, for integers.
template <class T>
using Addend = std::conditional_t<std::is_integral_v<T>, WordOf<T>, Promoted<T>>;

/// The sum over the group's subgroups before `end`.
template <class T>
T sum_subgroups(T value, uint32_t end = UINT32_MAX) {
  return across_subgroups(subgroup::sum(value), T{}, [](T a, T b) { return a + b; }, end);
}

/// The group's greatest value or, with `Least`, its least.
template <bool Least, class T>
T group_extreme(T value) {
  using Order = Ranking<Least, Promoted<T>>;
  using Key = typename Order::Key;
  const auto larger = [](Key a, Key b) { return a < b ? b : a; };
  return static_cast<T>(Order::value(across_subgroups(largest_key(Order::key(value)), Key{}, larger)));
}

}  // namespace detail

namespace group {

/// The sum over the group. Integers wrap; `f16` and `bf16` are summed as floats.
template <Summable T>
T sum(T value) {
  return static_cast<T>(detail::sum_subgroups<detail::Addend<T>>(value));
}

/// The sum over the group's threads, x fastest, up to and including this one.
template <Summable T>
T scan(T value) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): a number, whose sum wraps
  const detail::Addend<T> addend = value, own = subgroup::scan(addend);
  return static_cast<T>(detail::sum_subgroups(addend, subgroup::id()) + own);
}

/// The sum over the group's threads before this one.
template <Summable T>
T exclusive_scan(T value) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): a number, whose sum wraps
  const detail::Addend<T> addend = value, own = subgroup::exclusive_scan(addend);
  return static_cast<T>(detail::sum_subgroups(addend, subgroup::id()) + own);
}

/// The least value in the group, or NaN if one is.
template <Summable T>
T min(T value) {
  return detail::group_extreme<true>(value);
}

/// The greatest value in the group, or NaN if one is.
template <Summable T>
T max(T value) {
  return detail::group_extreme<false>(value);
}

}  // namespace group
}  // namespace treadle
