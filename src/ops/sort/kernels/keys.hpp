// Reading and writing keys whose size is known only when the kernel runs.
#pragma once

#include <treadle/ops/vectors.hpp>

#include "ops/sort/kernels/plan.hpp"

namespace treadle::ops::sort {

/// Calls `visit` with a number of the type in which keys lie in memory.
template <class Word>
void with_stored_type(const Order& order, auto visit) {
  if (sizeof(Word) == 8 || order.bytes == 4) return visit(Word{});
  if (order.bytes == 2) return visit(uint16_t{});
  visit(uint8_t{});
}

/// The buffers that a kernel reads.
struct Source {
  std::span<const uint8_t> keys;
  std::span<const uint32_t> values;

  template <class T>
  T key(size_t index) const {
    return reinterpret_cast<const T*>(keys.data())[index];
  }
  /// The keys at `position(i)` in the row that starts at `origin`. Its last one stands in for those past its end.
  template <class Word, size_t N>
  vec<Word, N> load(const Plan& plan, uint32_t origin, auto position) const {
    vec<Word, N> words;
    with_stored_type<Word>(plan.order, [&]<class T>(T) {
      unrolled<N>([&](uint32_t i) { words[i] = key<T>(origin + std::min(position(i), plan.length - 1)); });
    });
    return words;
  }
  /// What moves with the key at `position` in that row.
  uint32_t cargo(const Plan& plan, uint32_t origin, uint32_t position) const {
    return plan.cargo == Cargo::values ? values[origin + position] : position;
  }
};

/// The buffers that it writes, either of which may be empty.
struct Target {
  std::span<uint8_t> keys;
  std::span<uint32_t> values;

  template <class T>
  void store(const Plan& plan, size_t index, T key, uint32_t cargo) const {
    if (!keys.empty()) reinterpret_cast<T*>(keys.data())[index] = key;
    if (plan.cargo == Cargo::none) return;
    if (plan.widens)
      reinterpret_cast<uint64_t*>(values.data())[index] = cargo;
    else
      values[index] = cargo;
  }
};

}  // namespace treadle::ops::sort
