// What the host tells a built-in elementwise kernel to compute.
#pragma once

#include <treadle/elementwise/operations.hpp>
#include <treadle/elementwise/plan.hpp>

namespace treadle::elementwise {

/// The steps that are no `Unary` or `Binary`.
enum class Special : uint8_t { copy, where, clip, clip_float, range, range_float, to_float, to_odd_float, from_float };

/// One number for a step of any of the three kinds, so that one `switch` tells them apart.
constexpr uint32_t code(Unary step) { return static_cast<uint32_t>(step); }
constexpr uint32_t code(Binary step) { return 64 + static_cast<uint32_t>(step); }
constexpr uint32_t code(Special step) { return 128 + static_cast<uint32_t>(step); }

struct Task {
  uint32_t code = 0;
  /// For integers.
  uint32_t is_signed = 0;
  /// An activation's attributes.
  float alpha = 0, beta = 0;
};

}  // namespace treadle::elementwise
