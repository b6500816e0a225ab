// Where a thread stands in its launch, and how it meets the rest of its workgroup.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include <treadle/kernel/builtins.hpp>

namespace treadle {

/// A position or a size along three axes.
struct Index3 {
  uint32_t x, y, z;
};

namespace detail {
template <uint32_t (*Query)(uint32_t)>
Index3 along_axes() {
  return {Query(0), Query(1), Query(2)};
}
}  // namespace detail

/// This thread's position in the launch.
inline Index3 thread_id() { return detail::along_axes<builtin::treadle_thread_id>(); }

/// The number of threads in the launch: the stride of a grid-stride loop.
inline Index3 thread_count() { return detail::along_axes<builtin::treadle_thread_count>(); }

/// This thread's position in its workgroup.
inline Index3 local_id() { return detail::along_axes<builtin::treadle_local_id>(); }

/// This workgroup's position in the launch.
inline Index3 group_id() { return detail::along_axes<builtin::treadle_group_id>(); }

/// The number of threads in a workgroup.
inline Index3 group_size() { return detail::along_axes<builtin::treadle_group_size>(); }

/// The number of workgroups in the launch.
inline Index3 group_count() { return detail::along_axes<builtin::treadle_group_count>(); }

/// Waits for the rest of the workgroup and makes its writes visible. A thread that has returned counts as arrived.
inline void barrier() { builtin::treadle_barrier(); }

/// Orders this thread's memory accesses as its workgroup sees them.
inline void group_fence() { builtin::treadle_group_fence(); }

/// Orders this thread's memory accesses as the whole device sees them.
inline void device_fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

/// The workgroup memory whose size the launch gave. Every call sees the same bytes.
template <class T>
std::span<T> dynamic_shared() {
  return {reinterpret_cast<T*>(builtin::treadle_dynamic_shared), builtin::treadle_dynamic_shared_bytes() / sizeof(T)};
}

}  // namespace treadle
