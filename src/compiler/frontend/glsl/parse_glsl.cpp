// GLSL, by way of glslang and the SPIR-V reader.
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <deque>

#include <treadle/error.hpp>

#include "compiler/frontend/spirv/module.hpp"

namespace treadle::compiler {

namespace {

// glslang sets no limit, and a file may include itself. This is GCC's.
constexpr size_t max_depth = 200;
constexpr std::string_view too_deep = "includes nest more than 200 deep";

class Includer : public glslang::TShader::Includer {
 public:
  Includer(const Options& options, Output& output) : options_(options), output_(output) {}

  IncludeResult* includeLocal(const char* name, const char* from, size_t depth) override {
    return open(std::filesystem::path(from).parent_path() / name, depth);
  }

  IncludeResult* includeSystem(const char* name, const char*, size_t depth) override {
    if (depth > max_depth) return &results_.emplace_back("", too_deep.data(), too_deep.size(), nullptr);
    for (const std::string& folder : options_.include_paths)
      if (IncludeResult* found = open(std::filesystem::path(folder) / name, depth)) return found;
    return nullptr;
  }

  void releaseInclude(IncludeResult*) override {}

 private:
  IncludeResult* open(const std::filesystem::path& file, size_t depth) {
    if (depth > max_depth || !std::filesystem::is_regular_file(file)) return nullptr;
    llvm::StringRef text = texts_.emplace_back(read_source(file).text);
    text.consume_front("\xEF\xBB\xBF");
    output_.dependencies.push_back(std::filesystem::absolute(file).string());
    return &results_.emplace_back(file.lexically_normal().string(), text.data(), text.size(), nullptr);
  }

  const Options& options_;
  Output& output_;
  std::deque<std::string> texts_;
  std::deque<IncludeResult> results_;
};

std::string preamble(const Options& options) {
  std::string text = "#extension GL_GOOGLE_include_directive : enable\n";
  for (llvm::StringRef definition : options.definitions) {
    auto [name, value] = definition.split('=');
    text += ("#define " + name + " " + (definition.contains('=') ? value : "1") + "\n").str();
  }
  return text;
}

// From "ERROR: file:line: text" to the order that editors know.
std::string diagnostics(llvm::StringRef log, const std::string& file) {
  llvm::Regex form("^(ERROR|WARNING): (.*:[0-9]+: )?(.*)$");
  std::string text;
  for (llvm::StringRef line : llvm::split(log, '\n')) {
    llvm::SmallVector<llvm::StringRef> parts;
    if (!form.match(line, &parts) || line.contains("No code generated") || line.contains("compilation terminated"))
      continue;
    text += (parts[2].empty() ? file + ": " : parts[2].str()) + parts[1].lower() + ": " + parts[3].rtrim().str() + "\n";
  }
  return text;
}

}  // namespace

Program parse_glsl(const Source& source, const Options& options, llvm::LLVMContext& context, Output& output) {
  [[maybe_unused]] static const bool started = glslang::InitializeProcess();
  std::string path = source.path.string(), definitions = preamble(options);
  const char *text = source.text.data(), *name = path.c_str();
  int length = static_cast<int>(source.text.size());

  glslang::TShader shader(EShLangCompute);
  shader.setStringsWithLengthsAndNames(&text, &length, &name, 1);
  shader.setPreamble(definitions.c_str());
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_3);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_6);
  // For shaders written for OpenGL, whose uniforms stand outside any block and whose blocks may name no binding.
  shader.setEnvInputVulkanRulesRelaxed();
  shader.setGlobalUniformBlockName("uniforms");
  shader.setAutoMapBindings(true);
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules | EShMsgDebugInfo);
  Includer includer(options, output);
  glslang::TProgram program;
  program.addShader(&shader);
  bool good =
      shader.parse(GetDefaultResources(), 460, false, rules, includer) && program.link(rules) && program.mapIO();
  output.warnings = diagnostics(shader.getInfoLog(), path) + diagnostics(program.getInfoLog(), path);
  if (!good) throw CompileError(llvm::StringRef(output.warnings).rtrim().str());

  std::vector<uint32_t> words;
  glslang::SpvOptions with_lines{.generateDebugInfo = true};
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words, &with_lines);
  return spirv::read_module({words, path}, options, context);
}

}  // namespace treadle::compiler
