#include "compiler/targets/vulkan/spirv.hpp"

#include <fmt/format.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>

#include <glslang/SPIRV/spirv.hpp11>

#include <limits>

#include <treadle/error.hpp>

namespace treadle::compiler::vulkan {

namespace {

constexpr size_t header_words = 5;

// Without these modes a driver may assume that there are no infinities, NaNs or negative zeros, and may truncate to
// f16. They are added here because glslang keeps only one execution mode of each kind, where each width needs its own.
void add_float_controls(std::vector<uint32_t>& words) {
  const auto start = [](spv::Op op, uint32_t length) {
    return length << spv::WordCountShift | static_cast<uint32_t>(op);
  };
  std::vector<uint32_t> capabilities, modes;
  size_t after_entry = 0;
  uint32_t entry = 0;
  const auto add = [&](spv::Capability capability, spv::ExecutionMode mode, uint32_t bits) {
    capabilities.insert(capabilities.end(), {start(spv::Op::OpCapability, 2), static_cast<uint32_t>(capability)});
    modes.insert(modes.end(), {start(spv::Op::OpExecutionMode, 4), entry, static_cast<uint32_t>(mode), bits});
  };
  for (size_t at = header_words; at < words.size(); at += words[at] >> spv::WordCountShift) {
    if ((words[at] & spv::OpCodeMask) == static_cast<uint32_t>(spv::Op::OpEntryPoint)) {
      entry = words[at + 2];
      after_entry = at + (words[at] >> spv::WordCountShift);
    }
    // A longer declaration is of a format other than IEEE's, such as bf16.
    if (words[at] != start(spv::Op::OpTypeFloat, 3)) continue;
    const uint32_t bits = words[at + 2];
    add(spv::Capability::SignedZeroInfNanPreserve, spv::ExecutionMode::SignedZeroInfNanPreserve, bits);
    if (bits == 16) add(spv::Capability::RoundingModeRTE, spv::ExecutionMode::RoundingModeRTE, bits);
  }
  words.insert(words.begin() + after_entry, modes.begin(), modes.end());
  words.insert(words.begin() + header_words, capabilities.begin(), capabilities.end());
}

// The printer's names for values say nothing, and are a fifth of the code's size.
std::vector<uint32_t> without_names(const std::vector<uint32_t>& words) {
  std::vector<uint32_t> kept(words.begin(), words.begin() + header_words);
  for (auto at = words.begin() + header_words; at != words.end(); at += *at >> spv::WordCountShift)
    if ((*at & spv::OpCodeMask) != static_cast<uint32_t>(spv::Op::OpName))
      kept.insert(kept.end(), at, at + (*at >> spv::WordCountShift));
  return kept;
}

}  // namespace

std::string to_spirv(const std::string& glsl, const std::string& kernel, bool for_vulkan_1_3) {
  [[maybe_unused]] static const bool started = glslang::InitializeProcess();
  // The runtime knows the device's own limits.
  TBuiltInResource limits = *GetDefaultResources();
  limits.maxComputeWorkGroupSizeX = limits.maxComputeWorkGroupSizeY = limits.maxComputeWorkGroupSizeZ =
      std::numeric_limits<int>::max();

  glslang::TShader shader(EShLangCompute);
  const char* text = glsl.c_str();
  shader.setStrings(&text, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan,
                      for_vulkan_1_3 ? glslang::EShTargetVulkan_1_3 : glslang::EShTargetVulkan_1_2);
  shader.setEnvTarget(glslang::EShTargetSpv, for_vulkan_1_3 ? glslang::EShTargetSpv_1_6 : glslang::EShTargetSpv_1_5);
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  glslang::TProgram program;
  program.addShader(&shader);
  if (!shader.parse(&limits, 460, false, rules) || !program.link(rules))
    throw CompileError(fmt::format("{}\nglslang refused the GLSL above, generated for kernel {}:\n{}{}", glsl, kernel,
                                   shader.getInfoLog(), program.getInfoLog()));

  std::vector<uint32_t> words;
  glslang::SpvOptions options;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words, &options);
  words = without_names(words);
  add_float_controls(words);
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
}

}  // namespace treadle::compiler::vulkan
