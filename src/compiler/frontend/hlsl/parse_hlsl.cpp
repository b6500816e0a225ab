// HLSL, by way of Slang and the SPIR-V reader.
#include <fmt/format.h>
#include <llvm/Support/Regex.h>

#include <treadle/dtype.hpp>
#include <treadle/error.hpp>

#include "compiler/frontend/hlsl/slangc.hpp"
#include "compiler/frontend/spirv/module.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/warps/warps.hpp"

namespace treadle::compiler {

namespace {

using Formats = std::map<std::string, spirv::Format>;

// From "float32" to `f32`.
std::optional<DType> dtype_named(const std::string& name) {
  const auto* found =
      llvm::find(dtype_names, name.substr(0, 1) + name.substr(std::min(name.find_first_of("1368"), name.size())));
  return found == std::end(dtype_names) ? std::nullopt : std::optional(static_cast<DType>(found - dtype_names));
}

// SPIR-V does not say how many channels a `Buffer<T>` has, and has no type for a byte-address buffer.
void find_formats(const std::string& name, const nlohmann::json& type, Formats& formats) {
  std::string kind = type.value("kind", ""), shape = type.value("baseShape", "");
  if (kind == "array" || kind == "parameterBlock" || kind == "constantBuffer")
    find_formats(name, type.at("elementType"), formats);
  if (kind == "struct")
    for (const nlohmann::json& field : type.at("fields"))
      find_formats(name + "." + field.value("name", ""), field.at("type"), formats);
  if (shape == "byteAddressBuffer") formats[name] = {DType::u32};
  if (shape != "textureBuffer") return;
  const nlohmann::json& texel = type.at("resultType");
  if (auto dtype = dtype_named(texel.value("elementType", texel).value("scalarType", "")))
    formats[name] = {*dtype, texel.value("elementCount", 1U)};
}

// Undoes what Slang adds to the names of structs, and leaves those that it makes up nameless.
std::string written_name(const std::string& name) {
  static const llvm::Regex made_up("^(_Array_|_MatrixStorage_)"),
      added("^(SLANG_ParameterGroup_)?(.+)_(std140|std430|natural|default|c)$");
  return made_up.match(name) ? "" : added.sub("\\2", name);
}

// Of the sizes allowed, the nearest to 32, which most GPUs need not emulate. A mask of lanes has 64 bits.
void apply_wave_size(const nlohmann::json& point, Entry& entry) {
  for (const nlohmann::json& attribute : point.value("userAttribs", nlohmann::json::array())) {
    if (attribute.value("name", "") != "__WaveSize") continue;
    auto [least, most] = attribute.at("arguments").get<std::array<int, 2>>();
    const int lanes = std::min(std::max(32, least), most);
    if (lanes < std::max(least, 4) || lanes > 64 || !llvm::isPowerOf2_32(lanes))
      throw Unsupported(fmt::format("{}:{}: the shader", entry.info.where.file, entry.info.where.line), "a wave size",
                        "4, 8, 16, 32 or 64", std::to_string(lanes));
    entry.warps = true;
    entry.function->addFnAttr(warps::lanes_attribute, std::to_string(lanes));
  }
}

}  // namespace

Program parse_hlsl(const Source& source, const Options& options, llvm::LLVMContext& context, Output& output) {
  hlsl::Compiled compiled = hlsl::run_slangc(source, options, output);
  spirv::Binary& binary = compiled.binary;
  binary.bindings_may_collide = true;
  Formats formats;
  for (const nlohmann::json& parameter : compiled.reflection.at("parameters"))
    find_formats(parameter.value("name", ""), parameter.at("type"), formats);
  for (const spirv::Instruction& in : binary.globals) {
    std::string& name = binary.names[{in.result, spirv::Binary::whole}];
    if (in.op == spv::Op::OpTypeStruct) name = written_name(name);
    if (in.op == spv::Op::OpVariable && formats.contains(name)) binary.formats[in.result] = formats.at(name);
  }
  Program program = spirv::read_module(binary, options, context);
  for (Entry& entry : program.entries) {
    // HLSL promises that a wave has four lanes or more.
    entry.function->addFnAttr(quads_attribute);
    for (const nlohmann::json& point : compiled.reflection.at("entryPoints"))
      if (point.value("name", "") == entry.info.name) apply_wave_size(point, entry);
  }
  return program;
}

}  // namespace treadle::compiler
