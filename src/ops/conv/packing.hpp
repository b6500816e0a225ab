// The layouts of prepared weights.
#pragma once

#include <string_view>

#include "ops/conv/problem.hpp"

namespace treadle::conv {

/// The variant in which each thread sums its own outputs.
inline constexpr std::string_view direct_variant = "direct";

/// The channels that the copy engine brings at once.
inline constexpr int64_t box_channels = 64;

/// The channels in the 16 bytes that a GPU's thread brings at once.
inline int64_t vector_channels(DType type) { return static_cast<int64_t>(16 / size_of(type)); }

/// Whether a group is so small that a product of matrices would be mostly padding.
bool prefers_direct(const Filter& filter);

/// Copies a caller's weights into one of these layouts, which suits `variant` unless that is empty:
///
/// - for `direct`, [taps, inputs of a group, outputs];
/// - else if transposed, [groups, taps * outputs, inputs];
/// - else on a CPU, [groups, panels, taps * inputs, `gemm::cpu_panel`], with zeros past the last output;
/// - else [groups, outputs, taps, depth], with zeros past the last input.
Tensor pack(const ops::Call& call, const Tensor& weights, const Filter& filter, bool direct,
            std::optional<GemmVariant> variant = {});

}  // namespace treadle::conv
