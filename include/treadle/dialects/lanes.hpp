// Movement between the lanes of a subgroup, as the dialects define it. A subgroup is cut into segments of `width`
// lanes, and a lane whose source lies outside its segment keeps its own value.
#pragma once

#include <cstdint>

#include <treadle/kernel/subgroup.hpp>
#include <treadle/kernel/threads.hpp>

namespace treadle::dialects {

/// The number of threads in a workgroup, and this one's place among them, x fastest.
inline uint32_t group_threads() { return group_size().x * group_size().y * group_size().z; }
inline uint32_t group_rank() { return subgroup::id() * subgroup::size() + subgroup::lane(); }

inline uint32_t subgroup_count() { return (group_threads() + subgroup::size() - 1) / subgroup::size(); }

template <class T>
T from_lane(T value, uint32_t source, uint32_t width = subgroup::size()) {
  return subgroup::shuffle(value, (subgroup::lane() & -width) | (source & (width - 1)));
}

template <class T>
T from_below(T value, uint32_t distance, uint32_t width = subgroup::size()) {
  return subgroup::shuffle(value, subgroup::lane() - (distance <= (subgroup::lane() & (width - 1)) ? distance : 0));
}

template <class T>
T from_above(T value, uint32_t distance, uint32_t width = subgroup::size()) {
  return subgroup::shuffle(value, subgroup::lane() + (distance <= (~subgroup::lane() & (width - 1)) ? distance : 0));
}

/// The one exception: an earlier segment may be read.
template <class T>
T from_opposite(T value, uint32_t mask, uint32_t width = subgroup::size()) {
  const uint32_t self = subgroup::lane(), source = self ^ mask;
  return subgroup::shuffle(value, source <= (self | (width - 1)) ? source : self);
}

/// Folds into `result`, in order, the value and the number of each active lane that `mask` names. Lanes may differ in
/// their masks.
template <class Result, class T>
Result fold_lanes(uint64_t mask, T value, Result result, auto combine) {
  mask &= subgroup::ballot(true);
  for (uint32_t source = 0; source < subgroup::size(); ++source) {
    const auto combined = static_cast<Result>(combine(result, subgroup::shuffle(value, source), source));
    result = (mask >> source & 1) != 0 ? combined : result;
  }
  return result;
}

}  // namespace treadle::dialects
