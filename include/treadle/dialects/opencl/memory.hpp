// OpenCL's vector loads and stores, copies and atomics.
#pragma once

#include <treadle/dialects/atomics.hpp>
#include <treadle/dialects/lanes.hpp>
#include <treadle/dialects/opencl/functions.hpp>

namespace treadle::dialects::opencl {

/// How many elements apart the vectors of `vload` and `vstore` are; the aligned forms pad three to four.
template <class A, bool Aligned>
inline constexpr size_t pitch = Aligned && lanes<A> == 3 ? 4 : std::max(lanes<A>, 1);

template <class Result, bool Aligned, Rounding>
Result vload(size_t index, const auto* memory) {
  return generate<Element<Result>, lanes<Result>>([&](int i) { return memory[index * pitch<Result, Aligned> + i]; });
}

template <class, bool Aligned, Rounding Mode, class A, class T>
void vstore(A value, size_t index, T* memory) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    ((memory[index * pitch<A, Aligned> + I] = convert_number<T, false, Mode>(lane(value, I))), ...);
  }(std::make_integer_sequence<int, std::max(lanes<A>, 1)>{});
}

// Each thread copies its share at once, and waiting is a barrier.
template <class T>
void* async_work_group_copy(T* to, const T* from, size_t count, void* event, size_t to_step = 1, size_t from_step = 1) {
  for (uint32_t i = group_rank(); i < count; i += group_threads()) to[i * to_step] = from[i * from_step];
  return event;
}
/// The stride is that of the side in global memory.
template <bool ToGlobal, class T>
void* async_work_group_strided_copy(T* to, const T* from, size_t count, size_t stride, void* event) {
  return async_work_group_copy(to, from, count, event, ToGlobal ? stride : 1, ToGlobal ? 1 : stride);
}
void wait_group_events(auto...) { treadle::barrier(); }
void prefetch(auto...) {}

#define TREADLE_ATOMIC(name, ...)                                \
  auto atomic_##name(auto* p, auto... x) { return __VA_ARGS__; } \
  auto atom_##name(auto* p, auto... x) { return __VA_ARGS__; }
TREADLE_ATOMIC(add, atomics::fetch_add(p, x...))
TREADLE_ATOMIC(sub, atomics::fetch_sub(p, x...))
TREADLE_ATOMIC(inc, atomics::fetch_add(p, 1))
TREADLE_ATOMIC(dec, atomics::fetch_sub(p, 1))
TREADLE_ATOMIC(and, atomics::fetch_and(p, x...))
TREADLE_ATOMIC(or, atomics::fetch_or(p, x...))
TREADLE_ATOMIC(xor, atomics::fetch_xor(p, x...))
TREADLE_ATOMIC(min, atomics::fetch_min(p, x...))
TREADLE_ATOMIC(max, atomics::fetch_max(p, x...))
TREADLE_ATOMIC(xchg, atomics::exchange(p, x...))
TREADLE_ATOMIC(cmpxchg, atomics::compare_and_swap(p, x...))
#undef TREADLE_ATOMIC

using namespace c11;

#define TREADLE_ORDERED(name) \
  auto atomic_##name(auto... arguments) { return atomic_##name##_explicit(arguments..., __ATOMIC_SEQ_CST); }
// clang-format off
TREADLE_ORDERED(load) TREADLE_ORDERED(store) TREADLE_ORDERED(exchange)
TREADLE_ORDERED(compare_exchange_strong) TREADLE_ORDERED(compare_exchange_weak)
TREADLE_ORDERED(fetch_add) TREADLE_ORDERED(fetch_sub) TREADLE_ORDERED(fetch_min) TREADLE_ORDERED(fetch_max)
TREADLE_ORDERED(fetch_and) TREADLE_ORDERED(fetch_or) TREADLE_ORDERED(fetch_xor)
// clang-format on
#undef TREADLE_ORDERED
            void atomic_init(auto* object, auto value) {
  *plain(object) = value;
}

/// OpenCL C's `CLK_GLOBAL_MEM_FENCE`.
inline constexpr uint32_t global_memory_flag = 2;

inline void mem_fence(uint32_t flags) { (flags & global_memory_flag) != 0 ? device_fence() : group_fence(); }
inline void read_mem_fence(uint32_t flags) { mem_fence(flags); }
inline void write_mem_fence(uint32_t flags) { mem_fence(flags); }
void atomic_work_item_fence(uint32_t flags, auto...) { mem_fence(flags); }

}  // namespace treadle::dialects::opencl
