// The adapters that wgpu finds.
#pragma once

#include "backends/webgpu/api.hpp"

namespace treadle::detail::webgpu {

/// The usual width of a maker's subgroups. A ballot holds 64 lanes, and those of other makers, such as Qualcomm and
/// Imagination, may have 128: they get 1, and go without.
uint32_t usual_subgroup_width(const WGPUAdapterInfo& about);

}  // namespace treadle::detail::webgpu
