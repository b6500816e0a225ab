// Whether a device's cooperative matrices are those that kernels are written for. They sum in f32, or bytes in i32.
#pragma once

#include "backends/vulkan/adapter.hpp"

namespace treadle::detail::vulkan {

/// Whether a subgroup multiplies `side` x `side` matrices of `type`, with eight sums to a lane. Those of bytes
/// are twice as deep.
bool has_subgroup_matrices(const Adapter& adapter, uint32_t side, VkComponentTypeKHR type);

/// Whether 256 threads multiply f16 matrices of 128 x 32 and 32 x 256, and have 24 KB of workgroup memory to spare.
bool has_workgroup_matrices(const Adapter& adapter);

}  // namespace treadle::detail::vulkan
