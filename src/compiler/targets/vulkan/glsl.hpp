// GLSL for Vulkan, under the Vulkan memory model.
#pragma once

#include <string>
#include <vector>

#include "compiler/targets/shader/dialect.hpp"
#include "compiler/targets/vulkan/passes.hpp"

namespace treadle::compiler::vulkan {

using shader::Operands;

/// Spells one kernel. glsl.cpp has its types and memory, glsl_calls.cpp its functions, and glsl_native.cpp the rest.
class Glsl final : public shader::Dialect {
 public:
  /// Takes a legalized kernel, and what `declare_native_variables` gave.
  Glsl(const Unit& unit, std::string variables);

  std::string literal(const llvm::Constant& value) override;
  std::string declare(const llvm::Type& type, const std::string& name, bool exact) override;
  std::string convert(const std::string& value, const llvm::Type& type, bool is_signed) override;
  std::string reinterpret(const std::string& value, const llvm::Type& type) override;
  std::string select(Operands operands) override;
  std::string is_nan(const std::string& value) override;
  std::string in_buffer(const llvm::Argument& root, const std::string& address, llvm::Instruction& access) override;
  std::string call(const llvm::CallInst& call, Operands arguments) override;
  std::string atomic(llvm::Instruction& instruction, Operands operands) override;
  std::string native(const llvm::CallInst& call, Operands operands) override;
  std::string loop(bool rolled) override;
  std::pair<std::string, std::string> once() override;
  std::string declare(const shader::Array& array, const std::string& name) override;
  std::string program(const std::string& body) override;

 private:
  static std::string type_name(const llvm::Type& type, bool is_signed = false);
  std::string intrinsic(const llvm::CallInst& call, Operands arguments);
  std::string synchronise(const llvm::Instruction& instruction, const char* function, const char* scopes) const;
  /// Each adds a line at file scope unless it is there already.
  void extension(const std::string& name);
  void global(const std::string& declaration);

  const Unit& unit_;
  const InstructionSet ordering_;
  std::vector<std::string> extensions_, globals_;
  /// What comes first in the kernel.
  std::string start_;
};

}  // namespace treadle::compiler::vulkan
