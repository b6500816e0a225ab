#include "compiler/frontend/spirv/binary.hpp"

#include <llvm/ADT/StringRef.h>
#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

#include <spirv-tools/libspirv.hpp>

#include <treadle/error.hpp>

namespace treadle::compiler::spirv {

namespace {

std::vector<std::pair<Instruction, std::vector<Id>>> decode(const std::vector<uint32_t>& words, const std::string& path,
                                                            bool validate) {
  spvtools::SpirvTools tools(SPV_ENV_UNIVERSAL_1_6);
  std::string problem;
  tools.SetMessageConsumer([&](spv_message_level_t level, const char*, const spv_position_t&, const char* message) {
    if (level <= SPV_MSG_ERROR && problem.empty()) problem = llvm::StringRef(message).rtrim();
  });
  // The reader follows whatever offsets the module gives, and inlines every call.
  spvtools::ValidatorOptions rules;
  rules.SetSkipBlockLayout(true);
  rules.SetBeforeHlslLegalization(true);

  std::vector<std::pair<Instruction, std::vector<Id>>> code;
  auto header = [](spv_endianness_t, const spv_parsed_header_t&) { return SPV_SUCCESS; };
  auto add = [&](const spv_parsed_instruction_t& parsed) {
    const uint32_t* operands = parsed.words + 1 + (parsed.type_id != 0) + (parsed.result_id != 0);
    std::vector<Id> mentions;
    for (const spv_parsed_operand_t& operand : std::span(parsed.operands, parsed.num_operands))
      if (operand.type == SPV_OPERAND_TYPE_ID) mentions.push_back(parsed.words[operand.offset]);
    code.emplace_back(
        Instruction{Op{parsed.opcode}, parsed.type_id, parsed.result_id, {operands, parsed.words + parsed.num_words}},
        std::move(mentions));
    return SPV_SUCCESS;
  };
  if ((validate && !tools.Validate(words.data(), words.size(), rules)) || !tools.Parse(words, header, add))
    throw CompileError(path + ": error: the SPIR-V is not valid: " + problem);
  return code;
}

class Sorter {
 public:
  explicit Sorter(Binary& binary) : binary_(binary) {}

  void add(Instruction in, const std::vector<Id>& mentions) {
    if (take_line(in) || take_annotation(in)) return;
    in.position = position_;
    if (in.op == Op::OpFunction) {
      function_ = &(binary_.functions[in.result] = {.result_type = in.type, .position = position_});
    } else if (!function_) {
      binary_.globals.push_back(std::move(in));
    } else if (in.op == Op::OpFunctionEnd) {
      function_ = nullptr;
      position_ = {};
    } else if (in.op == Op::OpFunctionParameter) {
      function_->parameters.push_back(in.result);
    } else if (in.op == Op::OpLabel) {
      function_->labels[in.result] = function_->blocks.size();
      function_->blocks.emplace_back();
    } else if (!function_->blocks.empty()) {
      if (function_->position.line == 0) function_->position = position_;
      function_->mentions.insert(mentions.begin(), mentions.end());
      function_->blocks.back().push_back(std::move(in));
    }
  }

 private:
  // Lines come in two forms. Other instructions that a driver may ignore are dropped here too.
  bool take_line(const Instruction& in) {
    if (in.op == Op::OpLine) position_ = {in[0], in[1], in[2]};
    if (in.op == Op::OpConstant) numbers_[in.result] = in[0];
    if (in.op != Op::OpExtInst && in.op != Op::OpExtInstWithForwardRefsKHR)
      return in.op == Op::OpLine || in.op == Op::OpNoLine;
    const std::string& set = binary_.strings[in[0]];
    if (set == "NonSemantic.Shader.DebugInfo.100") {
      if (in[1] == NonSemanticShaderDebugInfo100DebugSource) numbers_[in.result] = in[2];
      if (in[1] == NonSemanticShaderDebugInfo100DebugLine)
        position_ = {numbers_[in[2]], numbers_[in[3]], numbers_[in[5]]};
    }
    return set.starts_with("NonSemantic.") || set == "OpenCL.DebugInfo.100";
  }

  bool take_annotation(const Instruction& in) {
    auto decorate = [&](uint32_t member, size_t at) {
      binary_.decorations[{in[0], member, Decoration{in[at]}}] = in.from(at + 1).empty() ? 0 : in[at + 1];
    };
    switch (in.op) {
      case Op::OpString:
      case Op::OpExtInstImport: binary_.strings[in.result] = in.text(0); break;
      case Op::OpName: binary_.names[{in[0], Binary::whole}] = in.text(1); break;
      case Op::OpMemberName: binary_.names[{in[0], in[1]}] = in.text(2); break;
      case Op::OpDecorate: decorate(Binary::whole, 1); break;
      case Op::OpMemberDecorate: decorate(in[1], 2); break;
      case Op::OpExecutionMode:
      case Op::OpExecutionModeId: binary_.modes.push_back(in); break;
      case Op::OpEntryPoint:
        if (spv::ExecutionModel{in[0]} == spv::ExecutionModel::GLCompute)
          binary_.entries.push_back({in.text(2), in[1]});
        break;
      case Op::OpCapability:
      case Op::OpExtension:
      case Op::OpMemoryModel:
      case Op::OpSource:
      case Op::OpSourceContinued:
      case Op::OpSourceExtension:
      case Op::OpModuleProcessed:
      case Op::OpDecorateId:
      case Op::OpDecorateString:
      case Op::OpMemberDecorateString:
      case Op::OpNop: break;
      default: return false;
    }
    return true;
  }

  Binary& binary_;
  Function* function_ = nullptr;
  Position position_;
  // The first word of each constant, and the file of each debug source.
  std::map<Id, uint32_t> numbers_;
};

}  // namespace

uint32_t Instruction::operator[](size_t index) const {
  if (index >= words.size()) throw Invalid("an instruction lacks an operand");
  return words[index];
}

std::span<const uint32_t> Instruction::from(size_t index) const {
  return std::span(words).subspan(std::min(index, words.size()));
}

std::string Instruction::text(size_t index) const {
  std::span<const std::byte> bytes = std::as_bytes(from(index));
  return llvm::StringRef(reinterpret_cast<const char*>(bytes.data()), bytes.size()).split('\0').first.str();
}

Binary::Binary(const std::vector<uint32_t>& words, std::string path, bool validate) : path(std::move(path)) {
  Sorter sorter(*this);
  try {
    for (auto& [instruction, mentions] : decode(words, this->path, validate))
      sorter.add(std::move(instruction), mentions);
  } catch (const Invalid& problem) {
    throw CompileError(this->path + ": error: " + problem.what());
  }
  if (entries.empty())
    throw CompileError(this->path +
                       ": error: there is no compute shader; other stages, and OpenCL's SPIR-V, are not supported");
}

std::optional<uint32_t> Binary::decoration(Id id, Decoration kind, uint32_t member) const {
  auto found = decorations.find({id, member, kind});
  return found == decorations.end() ? std::nullopt : std::optional(found->second);
}

std::string Binary::name(Id id, uint32_t member) const {
  auto found = names.find({id, member});
  return found == names.end() ? "" : found->second;
}

std::set<Id> Binary::reach(Id function) const {
  std::set<Id> reached;
  for (std::vector<Id> pending{function}; !pending.empty();) {
    auto callee = functions.find(pending.back());
    pending.pop_back();
    if (callee == functions.end()) continue;
    for (Id id : callee->second.mentions)
      if (reached.insert(id).second) pending.push_back(id);
  }
  return reached;
}

SourceLine Binary::line(const Position& position) const {
  auto file = strings.find(position.file);
  return {file == strings.end() || file->second.empty() ? path : file->second, position.line};
}

}  // namespace treadle::compiler::spirv
