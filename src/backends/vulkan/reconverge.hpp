#pragma once

#include <cstdint>
#include <vector>

namespace treadle::detail::vulkan {

/// Adds `SPV_KHR_maximal_reconvergence` to a kernel's SPIR-V. Without it a driver may keep lanes apart after their
/// branches have met. It is added on loading, since a driver that lacks the extension may refuse code that names it.
void ask_to_reconverge(std::vector<uint32_t>& words);

}  // namespace treadle::detail::vulkan
