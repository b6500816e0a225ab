// Division by a number that the host knows when it records a launch.
#pragma once

#include <bit>
#include <cstdint>

#ifdef TREADLE_COMPILER
#include <treadle/kernel/target.hpp>
#endif

namespace treadle::ops {

/// A quotient and its remainder.
struct Division {
  uint32_t quotient, remainder;
};

/// A divisor with its reciprocal, by Granlund and Montgomery's method: exact for every 32-bit dividend.
struct Divider {
  uint32_t divisor = 1, multiplier = 1, first_shift = 0, second_shift = 0;

  /// The divider for `divisor`. Zero counts as one.
  static constexpr Divider by(uint32_t divisor) {
    if (divisor <= 1) return {};
    const auto bits = static_cast<uint32_t>(std::bit_width(divisor - 1));
    return {divisor, static_cast<uint32_t>((((uint64_t{1} << bits) - divisor) << 32) / divisor + 1), 1, bits - 1};
  }

  uint32_t quotient(uint32_t n) const {
#ifdef TREADLE_COMPILER
    // From a real division the CPU's compiler sees that neighbouring lanes share the quotient, and loads them together.
    if (target::has(Feature::cpu)) return n / divisor;
#endif
    const auto high = static_cast<uint32_t>(uint64_t{n} * multiplier >> 32);
    return (high + ((n - high) >> first_shift)) >> second_shift;
  }

  Division divide(uint32_t n) const {
    const uint32_t whole = quotient(n);
    return {whole, n - whole * divisor};
  }
};

}  // namespace treadle::ops
