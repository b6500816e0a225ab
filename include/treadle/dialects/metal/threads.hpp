// Metal's barriers, atomics and SIMD-groups. As on Apple's GPUs, a SIMD-group has 32 lanes.
#pragma once

#include <functional>

#include <treadle/dialects/atomics.hpp>
#include <treadle/dialects/lanes.hpp>
#include <treadle/dialects/real.hpp>

namespace treadle::dialects::msl {

extern "C" {
[[gnu::used]] inline uint32_t treadle_msl_rank(uint32_t) { return group_rank(); }
[[gnu::used]] inline uint32_t treadle_msl_lane(uint32_t) { return subgroup::lane(); }
[[gnu::used]] inline uint32_t treadle_msl_width(uint32_t) { return subgroup::size(); }
[[gnu::used]] inline uint32_t treadle_msl_subgroup(uint32_t) { return subgroup::id(); }
[[gnu::used]] inline uint32_t treadle_msl_subgroups(uint32_t) { return subgroup_count(); }
}

enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
constexpr mem_flags operator|(mem_flags a, mem_flags b) { return mem_flags{static_cast<int>(a) | static_cast<int>(b)}; }

enum memory_order {
  memory_order_relaxed = __ATOMIC_RELAXED,
  memory_order_acquire = __ATOMIC_ACQUIRE,
  memory_order_release = __ATOMIC_RELEASE,
  memory_order_acq_rel = __ATOMIC_ACQ_REL,
  memory_order_seq_cst = __ATOMIC_SEQ_CST,
};
enum thread_scope { thread_scope_thread, thread_scope_simdgroup, thread_scope_threadgroup, thread_scope_device };

void threadgroup_barrier(mem_flags, auto...) { barrier(); }
void simdgroup_barrier(mem_flags, auto...) { subgroup::barrier(); }
inline void atomic_thread_fence(mem_flags, memory_order, thread_scope scope = thread_scope_device) {
  scope == thread_scope_device ? device_fence() : group_fence();
}

template <class T>
using atomic = Atomic<T>;
using atomic_int = atomic<int>;
using atomic_uint = atomic<unsigned>;
using atomic_ulong = atomic<unsigned long>;
using atomic_float = atomic<float>;
using namespace c11;
void atomic_min_explicit(auto... arguments) { atomic_fetch_min_explicit(arguments...); }
void atomic_max_explicit(auto... arguments) { atomic_fetch_max_explicit(arguments...); }

/// A set of lanes.
class simd_vote {
 public:
  using vote_t = uint64_t;
  constexpr explicit simd_vote(vote_t lanes = 0) : lanes_(lanes) {}
  constexpr explicit operator vote_t() const { return lanes_; }
  bool all() const { return lanes_ == UINT32_MAX; }
  bool any() const { return lanes_ != 0; }

 private:
  vote_t lanes_;
};

inline simd_vote simd_ballot(bool condition) { return simd_vote(subgroup::ballot(condition)); }
inline simd_vote simd_active_threads_mask() { return simd_ballot(true); }
inline bool simd_any(bool condition) { return subgroup::any(condition); }
inline bool simd_all(bool condition) { return subgroup::all(condition); }
inline bool simd_is_first() { return subgroup::broadcast(subgroup::lane()) == subgroup::lane(); }

// Defines `name` by what it does to each number `x` of its first argument. Further ones are `n`.
#define TREADLE_SIMD(name, ...)                                                            \
  template <Numeric A>                                                                     \
  A name(A a, auto... n) {                                                                 \
    using T = std::conditional_t<std::is_same_v<Element<A>, _Float16>, float, Element<A>>; \
    return each<Element<A>>([&](T x) { return __VA_ARGS__; }, a);                          \
  }
#define TREADLE_FOLD(name, lanes, start, Operation) \
  TREADLE_SIMD(name, fold_lanes(lanes, x, static_cast<T>(start), [](T a, T b, uint32_t) { return Operation()(a, b); }))
TREADLE_SIMD(simd_shuffle, from_lane(x, n...))
TREADLE_SIMD(simd_broadcast, from_lane(x, n...))
TREADLE_SIMD(simd_broadcast_first, subgroup::broadcast(x))
TREADLE_SIMD(simd_shuffle_up, from_below(x, n...))
TREADLE_SIMD(simd_shuffle_down, from_above(x, n...))
TREADLE_SIMD(simd_shuffle_xor, from_opposite(x, n...))
TREADLE_SIMD(simd_shuffle_rotate_up, from_lane(x, subgroup::lane() - n...))
TREADLE_SIMD(simd_shuffle_rotate_down, from_lane(x, subgroup::lane() + n...))
TREADLE_SIMD(simd_sum, subgroup::sum(x))
TREADLE_SIMD(simd_min, subgroup::min(x))
TREADLE_SIMD(simd_max, subgroup::max(x))
TREADLE_SIMD(simd_prefix_inclusive_sum, subgroup::scan(x))
TREADLE_SIMD(simd_prefix_exclusive_sum, subgroup::exclusive_scan(x))
TREADLE_FOLD(simd_product, UINT32_MAX, 1, std::multiplies)
TREADLE_FOLD(simd_prefix_inclusive_product, (2U << subgroup::lane()) - 1, 1, std::multiplies)
TREADLE_FOLD(simd_prefix_exclusive_product, (1U << subgroup::lane()) - 1, 1, std::multiplies)
TREADLE_FOLD(simd_and, UINT32_MAX, -1, std::bit_and)
TREADLE_FOLD(simd_or, UINT32_MAX, 0, std::bit_or)
TREADLE_FOLD(simd_xor, UINT32_MAX, 0, std::bit_xor)
#undef TREADLE_FOLD
#undef TREADLE_SIMD

}  // namespace treadle::dialects::msl
