// The Metal Shading Language, for programs that have Metal code of their own. No back end runs it.
#pragma once

#include "compiler/targets/metal/interface.hpp"
#include "compiler/targets/shader/c_dialect.hpp"

namespace treadle::compiler::metal {

using shader::Operands;

/// Spells one kernel. metal_target.cpp has the program around its statements, and msl_calls.cpp its functions.
class Msl final : public shader::CDialect {
 public:
  /// Takes the kernel while it is still in hub form.
  explicit Msl(const Unit& unit);
  /// The whole program.
  std::string write();

  using CDialect::declare;
  std::string declare(const shader::Array& array, const std::string& name) override;
  std::string vector_maker(const llvm::Type& type) override { return type_name(type); }
  std::string reinterpret(const std::string& value, const llvm::Type& type) override;
  std::string call(const llvm::CallInst& call, Operands arguments) override;
  std::string atomic(llvm::Instruction& instruction, Operands operands) override;
  std::string program(const std::string& body) override;

 private:
  std::string combine(const llvm::CallInst& call, const std::string& word);
  /// Returns the name of the parameter through which Metal passes `attribute`, declaring it if need be.
  std::string input(const char* type, const std::string& attribute);
  std::string group_size() const;
  std::string instructions() const;

  const Interface interface_;
  /// The buffers whose addresses the kernel reads.
  const std::vector<size_t> addressed_;
  /// The local array that holds the block's header, and then those addresses.
  llvm::Value* header_ = nullptr;
  bool asks_dynamic_bytes_ = false;
  std::vector<std::string> inputs_;
};

}  // namespace treadle::compiler::metal
