// What the host tells the kernels of `Quantize`. Fit for both sides.
#pragma once

#include <treadle/ops/divider.hpp>
#include <treadle/reflection.hpp>

#include "int8_plan.hpp"

namespace treadle::int8 {

/// A thread's elements: 16 bytes of f16. A group's are enough to outweigh starting it, and few enough for short rows.
inline constexpr uint32_t strip_size = 8, quantize_threads = 128, stretch_size = strip_size * quantize_threads;

/// Dense values seen as [outer, extent, inner], and their scales as [extent] or, in blocks, as [outer, blocks, inner].
struct AffinePlan {
  uint32_t size;
  ops::Divider extent, inner, block;
  /// Zero if the scales are not in blocks.
  uint32_t blocks;
  /// Nonzero if one scale serves all of each strip or, on the CPU, of each team's strips.
  uint32_t shared;
  /// Nonzero if both the values and the results are aligned for vectors.
  uint32_t aligned;
  DType from, to, zero_type;
};

/// Rows that are each cut into `parts` of `part_size`, a workgroup's share.
struct DynamicPlan {
  uint32_t length, parts, part_size, aligned;
  /// With several parts, a first launch only finds their ranges.
  uint32_t only_measures;
  uint32_t symmetric;
  DType from, to;
};

}  // namespace treadle::int8
