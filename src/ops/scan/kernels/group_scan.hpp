// Prefix sums across a workgroup none of whose threads has returned, which saves `group::scan` its bookkeeping.
#pragma once

#include <algorithm>

#include <treadle/kernel.hpp>

namespace treadle::ops {

/// The sum of what comes before, and of everything.
template <class T>
struct Prefix {
  T before, total;
};

/// Adds up one value from each subgroup, within teams of `team` subgroups, a power of two. The caller puts a barrier
/// between two calls.
template <uint32_t Threads, class T>
Prefix<T> scan_subgroups(T value, uint32_t team) {
  // Two levels of 16 cover the 256 subgroups of a device whose subgroups have one lane.
  constexpr uint32_t run = 16;
  TREADLE_SHARED T values[Threads], runs[Threads / run];
  const auto add = [](const T* from, uint32_t own, uint32_t count) {
    Prefix<T> sums{};
    for (uint32_t i = 0; i < count; ++i) {
      sums.before = i == (own & (count - 1)) ? sums.total : sums.before;
      sums.total += from[(own & -count) + i];
    }
    return sums;
  };
  const uint32_t id = subgroup::id();
  if (subgroup::lane() == 0) values[id] = value;
  barrier();
  const Prefix<T> near = add(values, id, std::min(team, run));
  if (Threads <= run * subgroup::size()) return near;
  if (subgroup::lane() == 0 && id % run == 0) runs[id / run] = near.total;
  barrier();
  const Prefix<T> far = add(runs, id / run, std::max(team / run, 1U));
  return {far.before + near.before, team > run ? far.total : near.total};
}

/// The same for one count from each thread of the group.
template <uint32_t Threads>
Prefix<uint32_t> scan_threads(uint32_t count) {
  const uint32_t own = subgroup::scan(count), width = subgroup::size();
  const Prefix<uint32_t> others = scan_subgroups<Threads>(subgroup::shuffle(own, width - 1), Threads / width);
  return {others.before + own - count, others.total};
}

}  // namespace treadle::ops
