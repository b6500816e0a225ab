// GLSL to SPIR-V, through glslang.
#pragma once

#include <string>

namespace treadle::compiler::vulkan {

/// The words of a compute shader for Vulkan 1.2 or 1.3, whose floats keep their special values and round to nearest.
/// Throws `CompileError`, naming `kernel`, if glslang refuses the text.
std::string to_spirv(const std::string& glsl, const std::string& kernel, bool for_vulkan_1_3 = false);

}  // namespace treadle::compiler::vulkan
