// What generated programs are written with: operations that are defined for every operand.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "differential/program.hpp"

namespace differential {

template <class T>
using Unsigned = std::make_unsigned_t<T>;

/// A type in which arithmetic on `T` wraps.
template <class T>
using Wrapping = decltype(Unsigned<T>{} + 0U);

template <class T>
T add(T a, T b) {
  return Wrapping<T>(a) + b;
}
template <class T>
T subtract(T a, T b) {
  return Wrapping<T>(a) - b;
}
template <class T>
T multiply(T a, T b) {
  return Wrapping<T>(a) * b;
}
template <class T>
T divide(T a, T b) {
  return b == 0 || b == T(-1) ? a : a / b;
}
template <class T>
T modulo(T a, T b) {
  return b == 0 || b == T(-1) ? a : a % b;
}
template <class T>
T shift_left(T a, T b) {
  return Wrapping<T>(a) << (b & (8 * sizeof(T) - 1));
}
template <class T>
T shift_right(T a, T b) {
  return a >> (b & (8 * sizeof(T) - 1));
}
template <class T>
T rotate(T a, T b) {
  return std::rotl(Unsigned<T>(a), b & 63);
}
template <class T>
T distance(T a, T b) {
  return a < b ? subtract(b, a) : subtract(a, b);
}
template <class T>
T count_bits(T a, T b) {
  return std::popcount(Unsigned<T>(a)) + std::countl_zero(Unsigned<T>(b)) * std::countr_zero(Unsigned<T>(a));
}
/// Exact, whether or not the device fuses.
template <class T>
T through_float(T a, T b) {
  return static_cast<int>(static_cast<float>(int16_t(a)) * static_cast<float>(uint8_t(b)) - 0.5F);
}

/// A `T` from any byte of a thread's cells.
template <class T>
T load_bytes(const uint32_t* cells, uint32_t at) {
  T value;
  std::memcpy(&value, reinterpret_cast<const uint8_t*>(cells) + at % (4 * cell_count - sizeof(T)), sizeof(T));
  return value;
}

/// Takes and returns a struct by value.
inline Record stir(Record record, uint32_t seed) {
  record.three = {record.three.z, uint8_t(record.three.x + seed), record.three.y};
  if (seed & 1) record.six = {record.six.y, int16_t(record.word), record.six.x};
  record.word ^= seed;
  return record;
}

/// A hash that depends on each value and its place.
uint64_t digest(auto... values) {
  uint64_t hash = 0;
  return ((hash = hash * 31 + static_cast<uint64_t>(values)), ...);
}

/// A table in constant memory.
inline constexpr std::array<int16_t, cell_count> table{3, -1, 4, -1000, 32767, 9, -32768, 0};

}  // namespace differential
