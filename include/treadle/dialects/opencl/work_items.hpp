// OpenCL's positions, barriers, and operations across work-groups and sub-groups.
#pragma once

#include <treadle/dialects/lanes.hpp>
#include <treadle/dialects/real.hpp>
#include <treadle/kernel/group.hpp>

namespace treadle::dialects::opencl {

inline uint32_t along(Index3 values, uint32_t axis, uint32_t beyond) {
  return axis == 0 ? values.x : axis == 1 ? values.y : axis == 2 ? values.z : beyond;
}

inline uint32_t get_global_id(uint32_t axis) { return along(thread_id(), axis, 0); }
inline uint32_t get_global_size(uint32_t axis) { return along(thread_count(), axis, 1); }
inline uint32_t get_global_offset(uint32_t) { return 0; }
inline uint32_t get_local_id(uint32_t axis) { return along(local_id(), axis, 0); }
inline uint32_t get_local_size(uint32_t axis) { return along(group_size(), axis, 1); }
inline uint32_t get_enqueued_local_size(uint32_t axis) { return get_local_size(axis); }
inline uint32_t get_group_id(uint32_t axis) { return along(group_id(), axis, 0); }
inline uint32_t get_num_groups(uint32_t axis) { return along(group_count(), axis, 1); }
inline uint32_t get_local_linear_id() { return group_rank(); }
inline uint64_t get_global_linear_id() {
  return (uint64_t{thread_id().z} * thread_count().y + thread_id().y) * thread_count().x + thread_id().x;
}
/// A launch always has three axes; this counts up to the last that is in use.
inline uint32_t get_work_dim() { return thread_count().z > 1 ? 3 : thread_count().y > 1 ? 2 : 1; }

void barrier(auto...) { treadle::barrier(); }
void work_group_barrier(auto...) { treadle::barrier(); }
void sub_group_barrier(auto...) { subgroup::barrier(); }

inline uint32_t get_max_sub_group_size() { return subgroup::size(); }
inline uint32_t get_sub_group_id() { return subgroup::id(); }
inline uint32_t get_sub_group_local_id() { return subgroup::lane(); }
inline uint32_t get_num_sub_groups() { return subgroup_count(); }
inline uint32_t get_enqueued_num_sub_groups() { return subgroup_count(); }
inline uint32_t get_sub_group_size() {
  return std::min(subgroup::size(), group_threads() - subgroup::id() * subgroup::size());
}

/// A half as a float, and any other number as it is.
template <class T>
auto summable(T x) {
  return static_cast<std::conditional_t<std::is_same_v<T, _Float16>, float, T>>(x);
}

#define TREADLE_COLLECTIVES(prefix, scope)                                                \
  auto prefix##_reduce_add(auto x) { return scope::sum(summable(x)); }                    \
  auto prefix##_reduce_min(auto x) { return scope::min(summable(x)); }                    \
  auto prefix##_reduce_max(auto x) { return scope::max(summable(x)); }                    \
  auto prefix##_scan_inclusive_add(auto x) { return scope::scan(summable(x)); }           \
  auto prefix##_scan_exclusive_add(auto x) { return scope::exclusive_scan(summable(x)); } \
  bool prefix##_any(auto condition) { return scope::max(int{condition != 0}) != 0; }      \
  bool prefix##_all(auto condition) { return scope::min(int{condition != 0}) != 0; }
TREADLE_COLLECTIVES(work_group, group)
TREADLE_COLLECTIVES(sub_group, subgroup)
#undef TREADLE_COLLECTIVES

template <class T>
T work_group_broadcast(T value, size_t x, size_t y = 0, size_t z = 0) {
  TREADLE_SHARED T posted;
  treadle::barrier();
  if (local_id().x == x && local_id().y == y && local_id().z == z) posted = value;
  treadle::barrier();
  return posted;
}

auto sub_group_broadcast(auto x, uint32_t source) { return from_lane(x, source); }
auto sub_group_shuffle(auto x, uint32_t source) { return from_lane(x, source); }
auto sub_group_shuffle_xor(auto x, uint32_t mask) { return from_opposite(x, mask); }
auto sub_group_shuffle_up(auto x, uint32_t distance) { return from_below(x, distance); }
auto sub_group_shuffle_down(auto x, uint32_t distance) { return from_above(x, distance); }

}  // namespace treadle::dialects::opencl
