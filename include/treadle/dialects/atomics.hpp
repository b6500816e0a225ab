// Atomics as the dialects have them: on plain pointers, and as in C11.
#pragma once

#include <bit>
#include <type_traits>

#include <treadle/kernel/subgroup.hpp>

namespace treadle::dialects {

/// An operand, which converts to the type that the pointer beside it gives.
template <class T>
using Operand = std::type_identity_t<T>;

/// Replaces `*address` by `change` of it, and returns what it was.
template <class T>
T atomic_update(volatile T* address, auto change, int order = __ATOMIC_RELAXED) {
  using Word = detail::WordOf<T>;
  auto* word = reinterpret_cast<volatile Word*>(address);
  Word seen = __atomic_load_n(const_cast<Word*>(word), __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(const_cast<Word*>(word), &seen,
                                      std::bit_cast<Word>(static_cast<T>(change(std::bit_cast<T>(seen)))), false, order,
                                      __ATOMIC_RELAXED)) {
  }
  return std::bit_cast<T>(seen);
}

/// Each returns the value that it found.
namespace atomics {

#define TREADLE_FETCH(name)                                                     \
  template <class T>                                                            \
  T name(volatile T* address, Operand<T> value, int order = __ATOMIC_RELAXED) { \
    return __atomic_##name(const_cast<T*>(address), value, order);              \
  }
TREADLE_FETCH(fetch_add)
TREADLE_FETCH(fetch_sub)
TREADLE_FETCH(fetch_and)
TREADLE_FETCH(fetch_or)
TREADLE_FETCH(fetch_xor)
#undef TREADLE_FETCH

// No device has these for floats.
#define TREADLE_EXTREME(name, op)                                                              \
  template <class T>                                                                           \
  T name(volatile T* address, Operand<T> value, int order = __ATOMIC_RELAXED) {                \
    if constexpr (std::is_integral_v<T>)                                                       \
      return __atomic_##name(const_cast<T*>(address), value, order);                           \
    else                                                                                       \
      return atomic_update(address, [&](T old) { return value op old ? value : old; }, order); \
  }
TREADLE_EXTREME(fetch_min, <)
TREADLE_EXTREME(fetch_max, >)
#undef TREADLE_EXTREME

template <class T>
T exchange(volatile T* address, Operand<T> value, int order = __ATOMIC_RELAXED) {
  __atomic_exchange(const_cast<T*>(address), &value, &value, order);
  return value;
}

template <class T>
T compare_and_swap(volatile T* address, Operand<T> expected, Operand<T> value, int order = __ATOMIC_RELAXED) {
  __atomic_compare_exchange(const_cast<T*>(address), &expected, &value, false, order, __ATOMIC_RELAXED);
  return expected;
}

}  // namespace atomics

template <class T>
struct Atomic {
  T value;
};

/// The functions of C11, for OpenCL C 2 and MSL. An order has the value of clang's `__ATOMIC_` macro. The order on
/// failure and the scope are taken as relaxed and as the device.
namespace c11 {

template <class T>
T* plain(const volatile Atomic<T>* object) {
  return const_cast<T*>(&object->value);
}

#define TREADLE_MODIFY(name)                                                                     \
  template <class T>                                                                             \
  T atomic_##name##_explicit(volatile Atomic<T>* object, Operand<T> value, int order, auto...) { \
    return atomics::name(plain(object), value, order);                                           \
  }
TREADLE_MODIFY(fetch_add)
TREADLE_MODIFY(fetch_sub)
TREADLE_MODIFY(fetch_and)
TREADLE_MODIFY(fetch_or)
TREADLE_MODIFY(fetch_xor)
TREADLE_MODIFY(fetch_min)
TREADLE_MODIFY(fetch_max)
TREADLE_MODIFY(exchange)
#undef TREADLE_MODIFY

template <class T>
T atomic_load_explicit(const volatile Atomic<T>* object, int order, auto...) {
  T value;
  __atomic_load(plain(object), &value, order);
  return value;
}

template <class T>
void atomic_store_explicit(volatile Atomic<T>* object, Operand<T> value, int order, auto...) {
  __atomic_store(plain(object), &value, order);
}

template <class T>
bool atomic_compare_exchange_strong_explicit(volatile Atomic<T>* object, Operand<T>* expected, Operand<T> value,
                                             int order, auto...) {
  return __atomic_compare_exchange(plain(object), expected, &value, false, order, __ATOMIC_RELAXED);
}

bool atomic_compare_exchange_weak_explicit(auto... arguments) {
  return atomic_compare_exchange_strong_explicit(arguments...);
}

}  // namespace c11
}  // namespace treadle::dialects
