// The Vulkan back end, as the rest of its folder sees it.
#pragma once

#include "backends/vulkan/context.hpp"

namespace treadle::detail::vulkan {

/// Runs commands on a device.
std::unique_ptr<Backend> open(std::unique_ptr<Context> context);

/// The device of a back end that `open` gave.
Context& context_of(Backend& backend);

/// Records a script's only run into the user's command buffer, and then a fill of `finished` with ones.
void embed(Backend& backend, const Submission& submission, VkCommandBuffer target, const Range& finished);

}  // namespace treadle::detail::vulkan
