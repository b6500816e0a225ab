// From a whole module to its kernels.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/Verifier.h>

#include <cstring>

#include <treadle/dtype.hpp>

#include "bundle/abi.hpp"
#include "compiler/frontend/interface.hpp"
#include "compiler/frontend/spirv/module.hpp"
#include "compiler/frontend/spirv/reader.hpp"
#include "compiler/limits.hpp"

namespace treadle::compiler {
namespace spirv {

namespace {

// An array of buffers without a length takes that of the constant with its name.
std::optional<ConstantInfo> take_length(const Instruction& variable, const std::string& name, Types& types,
                                        const std::map<std::string, std::string>& constants) {
  const Type* type = types.held_by(variable);
  auto given = constants.find(name);
  if (!type || !type->open || given == constants.end()) return std::nullopt;
  uint8_t count = 0;
  if (llvm::StringRef(given->second).getAsInteger(10, count) || count == 0)
    throw Invalid(fmt::format("the array '{}' has 1 to 255 buffers, and was given '{}'", name, given->second));
  types.set_length(variable, count);
  return ConstantInfo{name, UINT32_MAX, DType::u32, given->second};
}

}  // namespace

void Reader::read_globals(const std::map<std::string, std::string>& chosen) {
  // Constants fold; whatever does not lands here, and is refused.
  auto* scratch = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), false),
                                         llvm::Function::PrivateLinkage, "", module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", scratch));
  std::map<std::string, std::string> unused = chosen;
  for (const Instruction& in : binary.globals) {
    position = in.position;
    if (types.declare(in, [&](Id length) { return constant(length); })) continue;
    if (auto length = in.op == Op::OpVariable ? take_length(in, binary.name(in.result), types, chosen) : std::nullopt) {
      unused.erase(length->name);
      specialized_[in.result] = *length;
    }
    if (in.op == Op::OpVariable || in.op == Op::OpUndef || (in.type && types[in.type].missing)) {
      declared_[in.result] = &in;
      continue;
    }
    translate(in);
    if (!builder.GetInsertBlock()->empty()) throw Invalid("a constant cannot be worked out");
    std::optional<uint32_t> id = binary.decoration(in.result, Decoration::SpecId);
    if (!id) continue;
    const Type& type = types[in.type];
    std::string name = binary.name(in.result);
    Value* value = scalar(in.result);
    for (const std::string& key : {std::to_string(*id), name}) {
      if (!chosen.contains(key)) continue;
      value = parse_constant(type, chosen.at(key));
      if (!value)
        throw Invalid(fmt::format("the specialisation constant '{}' is {}, and was given '{}'", key,
                                  name_of(type.dtype), chosen.at(key)));
      unused.erase(key);
    }
    define(in.result, type, value);
    specialized_[in.result] = {name, *id, type.dtype, print_constant(type, *llvm::cast<llvm::Constant>(value))};
  }
  position = {};
  if (!unused.empty()) {
    std::vector<std::string> known;
    known.reserve(specialized_.size());
    for (const auto& [result, constant] : specialized_)
      known.push_back(fmt::format("'{}' (id {})", constant.name, constant.id));
    if (known.empty()) known.emplace_back("none");
    throw Invalid(fmt::format("there is no specialisation constant '{}'; the shader has {}", unused.begin()->first,
                              fmt::join(known, ", ")));
  }
  scratch->eraseFromParent();
  debug_.createCompileUnit(llvm::dwarf::DW_LANG_C, debug_.createFile(binary.path, ""), "", true, "", 0, "",
                           llvm::DICompileUnit::LineTablesOnly);
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
}

std::array<uint32_t, 3> Reader::group_size(const EntryPoint& point) {
  std::array<uint64_t, 3> size{};
  for (const Instruction& mode : binary.modes)
    for (size_t axis = 0; axis < 3 && mode[0] == point.function; ++axis) {
      if (spv::ExecutionMode{mode[1]} == spv::ExecutionMode::LocalSize) size[axis] = mode[2 + axis];
      if (spv::ExecutionMode{mode[1]} == spv::ExecutionMode::LocalSizeId) size[axis] = constant(mode[2 + axis]);
    }
  for (const Instruction& in : binary.globals)
    if (binary.decoration(in.result, Decoration::BuiltIn) == static_cast<uint32_t>(spv::BuiltIn::WorkgroupSize) &&
        in.op != Op::OpVariable)
      for (size_t axis = 0; axis < 3; ++axis) size[axis] = constant(in[axis]);
  if (!is_group_size(size))
    throw Invalid(
        fmt::format("a workgroup has 1 to {} threads, and this one has {}", max_group_threads, fmt::join(size, " x ")));
  return {static_cast<uint32_t>(size[0]), static_cast<uint32_t>(size[1]), static_cast<uint32_t>(size[2])};
}

// The only shader of a file takes all that the file declares, so that its parameters do not change with its body.
std::vector<const Instruction*> Reader::variables_of(const EntryPoint& point) const {
  std::set<Id> used = binary.reach(point.function);
  std::vector<const Instruction*> variables;
  for (const Instruction& in : binary.globals)
    if (in.op == Op::OpVariable && (binary.entries.size() == 1 || used.contains(in.result))) variables.push_back(&in);
  return variables;
}

Entry Reader::read_entry(const EntryPoint& point) {
  auto function = binary.functions.find(point.function);
  position = function == binary.functions.end() ? Position{} : function->second.position;
  info = {.name = identifier(point.name, "main"),
          .where = binary.line(position),
          .group_size = group_size(point),
          .whole_groups = true};
  info.block_bytes = sizeof(abi::Header);
  for (const auto& [result, constant] : specialized_) info.constants.push_back(constant);
  resources = add_resources(variables_of(point), binary, types, info);
  variables_.clear();
  shared_blocks = nullptr;
  work_ = 0;

  llvm::Function* kernel = declare_entry(module, info);
  llvm::DIFile* file = debug_.createFile(info.where.file, "");
  kernel->setSubprogram(debug_.createFunction(file, info.name, "", file, position.line, debug_.createSubroutineType({}),
                                              position.line, llvm::DINode::FlagZero,
                                              llvm::DISubprogram::SPFlagDefinition));
  prologue_ = llvm::BasicBlock::Create(module.getContext(), "entry", kernel);
  llvm::BasicBlock* body = llvm::BasicBlock::Create(module.getContext(), "body", kernel);
  builder.SetInsertPoint(body);
  move_to(position);
  inline_call(point.function, {});
  builder.CreateRetVoid();
  llvm::IRBuilder<>(prologue_).CreateBr(body);
  debug_.finalizeSubprogram(kernel->getSubprogram());

  // SPIRV-Tools does not check the types of every operand.
  std::string problems;
  if (llvm::raw_string_ostream stream(problems); llvm::verifyFunction(*kernel, &stream))
    throw Invalid("the shader is not well formed: " + llvm::StringRef(problems).split('\n').first.str());
  return {.function = kernel, .info = info, .checked = false, .reports_faults = false};
}

Program read_module(const Binary& binary, const Options& options, llvm::LLVMContext& context) {
  Program program{.module = load_library(context)};
  program.module->setSourceFileName(binary.path);
  Reader reader(binary, *program.module);
  auto place = [&] {
    SourceLine line = binary.line(reader.position);
    return line.line ? fmt::format("{}:{}", line.file, line.line) : line.file;
  };
  try {
    reader.read_globals(options.constants);
    // Only the chosen shader need be one that Treadle can run.
    std::vector<std::string> names;
    names.reserve(binary.entries.size());
    for (const EntryPoint& point : binary.entries) names.push_back(identifier(point.name, "main"));
    for (size_t index : select_kernels(names, options.entry, binary.path))
      program.entries.push_back(reader.read_entry(binary.entries[index]));
  } catch (const Invalid& problem) {
    throw CompileError(fmt::format("{}: error: {}", place(), problem.what()));
  } catch (const Missing& missing) {
    throw Unsupported(place() + ": the shader", missing.capability, "a compute shader over plain buffers",
                      missing.found);
  }
  return program;
}

std::vector<uint32_t> words_of(const Source& source) {
  std::vector<uint32_t> words(source.text.size() / sizeof(uint32_t));
  if (words.empty() || source.text.size() % sizeof(uint32_t) != 0)
    throw CompileError(source.path.string() + ": error: the SPIR-V is not valid: it is empty or ends within a word");
  std::memcpy(words.data(), source.text.data(), source.text.size());
  if (words[0] == llvm::byteswap(spv::MagicNumber))
    for (uint32_t& word : words) word = llvm::byteswap(word);
  return words;
}

}  // namespace spirv

Program parse_spirv(const Source& source, const Options& options, llvm::LLVMContext& context, Output&) {
  return spirv::read_module({spirv::words_of(source), source.path.string()}, options, context);
}

}  // namespace treadle::compiler
