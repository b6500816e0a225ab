// CUDA's atomics, and its loads and stores with hints for the cache.
#pragma once

#include <treadle/dialects/atomics.hpp>
#include <treadle/kernel/native.hpp>
#include <treadle/kernel/target.hpp>

namespace treadle::dialects::cuda {

/// Adds what no device adds atomically, such as a pair of halves, by retrying.
template <class T>
T add_atomically(volatile T* address, T value) {
  static_assert(sizeof(T) >= 4, "atomics must be 32 or 64 bits wide");
  if constexpr (std::is_arithmetic_v<T>)
    return atomics::fetch_add(address, value);
  else
    return atomic_update(address, [&](T old) { return old + value; });
}

// These are templates so that a file's own definition, as of `atomicAdd` for double, goes first.
#define TREADLE_SCOPE(name, parameters, ...) \
  template <class T>                         \
  T name parameters {                        \
    return __VA_ARGS__;                      \
  }
#define TREADLE_SCOPES(name, ...) \
  TREADLE_SCOPE(name, __VA_ARGS__) TREADLE_SCOPE(name##_block, __VA_ARGS__) TREADLE_SCOPE(name##_system, __VA_ARGS__)
#define TREADLE_ATOMIC(name, ...) TREADLE_SCOPES(name, (volatile T * p, Operand<T> x), __VA_ARGS__)
TREADLE_ATOMIC(atomicAdd, add_atomically(p, x))
TREADLE_ATOMIC(atomicSub, atomics::fetch_sub(p, x))
TREADLE_ATOMIC(atomicAnd, atomics::fetch_and(p, x))
TREADLE_ATOMIC(atomicOr, atomics::fetch_or(p, x))
TREADLE_ATOMIC(atomicXor, atomics::fetch_xor(p, x))
TREADLE_ATOMIC(atomicMin, atomics::fetch_min(p, x))
TREADLE_ATOMIC(atomicMax, atomics::fetch_max(p, x))
TREADLE_ATOMIC(atomicExch, atomics::exchange(p, x))
TREADLE_ATOMIC(atomicInc, atomic_update(p, [&](T old) { return old >= x ? 0 : old + 1; }))
TREADLE_ATOMIC(atomicDec, atomic_update(p, [&](T old) { return old == 0 || old > x ? x : old - 1; }))
TREADLE_SCOPES(atomicCAS, (volatile T * p, Operand<T> expected, Operand<T> x),
               atomics::compare_and_swap(p, expected, x))
#undef TREADLE_ATOMIC
#undef TREADLE_SCOPES
#undef TREADLE_SCOPE

#define TREADLE_LOAD(name) \
  template <class T>       \
  T name(const T* p) {     \
    return *p;             \
  }
#define TREADLE_STORE(name)           \
  template <class T>                  \
  void name(T* p, Operand<T> value) { \
    *p = value;                       \
  }
// clang-format off
TREADLE_LOAD(__ldg) TREADLE_LOAD(__ldca) TREADLE_LOAD(__ldcg) TREADLE_LOAD(__ldcs) TREADLE_LOAD(__ldlu)
TREADLE_STORE(__stwb) TREADLE_STORE(__stcg) TREADLE_STORE(__stcs) TREADLE_STORE(__stwt)
// clang-format on
#undef TREADLE_STORE
#undef TREADLE_LOAD

    /// The compiler calls this before each statement of PTX. Asking about later architectures has code generated for
    /// each, since the statement may need one.
    extern "C" [[gnu::used]] inline void treadle_needs_ptx() {
  if (!target::has(Feature::sm_90a) && !target::has(Feature::sm_80) && !target::has(Feature::cuda))
    target::require(Feature::inline_ptx);
}

/// An address for inline PTX.
template <class T>
size_t __cvta_generic_to_shared(T* pointer) {
  uint32_t address = 0;
  treadle_needs_ptx();
  native::emit<"mov.u32 $0, $1;">(native::out(address), native::in(pointer));
  return address;
}

}  // namespace treadle::dialects::cuda
