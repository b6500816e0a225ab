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

/// Evenly spaced positions in the row that starts at `origin`. Its last element stands in for those past its end.
struct Positions {
  uint32_t origin, length, first, step;

  uint32_t operator[](uint32_t i) const { return first + i * step; }
  bool holds(uint32_t i) const { return (*this)[i] < length; }

  template <class Word, size_t N, class T>
  vec<Word, N> load(const T* rows) const {
    if (holds(N - 1)) return make_vec<Word, N>([&](size_t i) { return (rows + (origin + first))[i * step]; });
    return make_vec<Word, N>([&](uint32_t i) { return rows[origin + std::min((*this)[i], length - 1)]; });
  }
};

/// The buffers that a kernel reads.
struct Source {
  std::span<const uint8_t> keys;
  std::span<const uint32_t> values;

  template <class T>
  const T* keys_as() const {
    return reinterpret_cast<const T*>(keys.data());
  }
  template <class Word, size_t N>
  vec<Word, N> load(const Plan& plan, const Positions& at) const {
    vec<Word, N> words;
    with_stored_type<Word>(plan.order, [&]<class T>(T) { words = at.load<Word, N>(keys_as<T>()); });
    return words;
  }
  /// What moves with the key at `position` in the row that starts at `origin`.
  uint32_t cargo(const Plan& plan, uint32_t origin, uint32_t position) const {
    return plan.cargo == Cargo::values ? values[origin + position] : position;
  }
};

/// The buffers that it writes, either of which may be empty.
struct Target {
  std::span<uint8_t> keys;
  std::span<uint32_t> values;

  template <class T>
  T* keys_as() const {
    return reinterpret_cast<T*>(keys.data());
  }
  /// Calls `visit` with the address of the cargo, if there is any.
  void with_values(const Plan& plan, auto visit) const {
    if (plan.widens) return visit(reinterpret_cast<uint64_t*>(values.data()));
    if (plan.cargo != Cargo::none) visit(values.data());
  }
  template <class T>
  void store(const Plan& plan, size_t index, T key, uint32_t cargo) const {
    if (!keys.empty()) keys_as<T>()[index] = key;
    with_values(plan, [&](auto* to) { to[index] = cargo; });
  }
};

}  // namespace treadle::ops::sort
