#include "compiler/targets/vulkan/spirv.hpp"

#include <fmt/format.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <limits>

#include <treadle/error.hpp>

namespace treadle::compiler::vulkan {

std::string to_spirv(const std::string& glsl, const std::string& kernel) {
  [[maybe_unused]] static const bool started = glslang::InitializeProcess();
  // The runtime knows the device's own limits.
  TBuiltInResource limits = *GetDefaultResources();
  limits.maxComputeWorkGroupSizeX = limits.maxComputeWorkGroupSizeY = limits.maxComputeWorkGroupSizeZ =
      std::numeric_limits<int>::max();

  glslang::TShader shader(EShLangCompute);
  const char* text = glsl.c_str();
  shader.setStrings(&text, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  glslang::TProgram program;
  program.addShader(&shader);
  if (!shader.parse(&limits, 460, false, rules) || !program.link(rules))
    throw CompileError(fmt::format("{}\nglslang refused the GLSL above, generated for kernel {}:\n{}{}", glsl, kernel,
                                   shader.getInfoLog(), program.getInfoLog()));

  std::vector<uint32_t> words;
  glslang::SpvOptions options;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words, &options);
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

}  // namespace treadle::compiler::vulkan
