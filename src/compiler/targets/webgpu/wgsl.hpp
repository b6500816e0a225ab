// WGSL as the standard has it, with nothing that only one implementation accepts.
#pragma once

#include <set>
#include <string>

#include "compiler/targets/shader/dialect.hpp"

namespace treadle::compiler::webgpu {

using shader::Operands;

/// Spells one kernel. wgsl.cpp has its types and functions, and wgsl_memory.cpp its arrays, buffers and ordering.
class Wgsl final : public shader::Dialect {
 public:
  /// Takes the kernel when it is ready to print.
  explicit Wgsl(const Unit& unit);

  std::string literal(const llvm::Constant& value) override;
  std::string declare(const llvm::Type& type, const std::string& name, bool exact) override;
  std::string define(const llvm::Type& type, const std::string& name, bool exact) override;
  std::string convert(const std::string& value, const llvm::Type& type, bool is_signed) override;
  std::string reinterpret(const std::string& value, const llvm::Type& type) override;
  std::string select(Operands operands) override;
  std::string is_nan(const std::string& value) override;
  std::string in_buffer(const llvm::Argument& root, const std::string& position, llvm::Instruction& access) override;
  std::string access(llvm::Instruction& instruction, Operands operands) override;
  std::string call(const llvm::CallInst& call, Operands arguments) override;
  std::string atomic(llvm::Instruction& instruction, Operands operands) override;
  std::pair<std::string, std::string> once() override;
  std::string declare(const shader::Array& array, const std::string& name) override;
  std::string program(const std::string& body) override;

 private:
  /// How a workgroup array is declared: as it is; in separate words, because a store to one component of a vector may
  /// rewrite the others; or in atomic words.
  enum class Cells : uint8_t { whole, words, atomic };

  static std::string type_name(const llvm::Type& type, bool is_signed = false);
  std::string intrinsic(const llvm::CallInst& call, Operands arguments);
  std::string subgroup_call(const llvm::CallInst& call, Operands arguments);
  std::string from_bits(const llvm::ConstantFP& value);
  /// A call of one of the functions of `helper_text`.
  std::string helper(std::string_view name, Operands arguments);
  /// The name of a built-in value, which becomes a parameter of the entry.
  std::string input(const std::string& name, const char* type = "u32");

  Cells cells_of(llvm::Value& root) const;
  std::string word_access(llvm::Instruction& access, const std::string& operation, const std::string& place,
                          Operands values);
  std::string fence();
  std::string barrier();

  const Unit& unit_;
  /// Whether the kernel has a fence, and whether its barriers must order the accesses to any one buffer.
  bool fences_ = false, barriers_order_buffers_ = false;
  /// The buffers that the kernel reads, and those that it writes, by their place in the argument block.
  std::set<uint32_t> read_, written_;
  llvm::DenseMap<llvm::Value*, Cells> cells_;
  std::string block_ = "block";
  std::set<std::string> globals_, inputs_;
};

/// The definition of a function that generated code calls.
std::string_view helper_text(std::string_view name);

}  // namespace treadle::compiler::webgpu
