// What OpenCL C and Metal's language have in common: C's types and casts, and pointers into address spaces.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <treadle/kernel/builtins.hpp>

#include "compiler/targets/shader/dialect.hpp"

namespace treadle::compiler::shader {

/// The base of both. All that it puts at file scope can share a file with the code of other kernels.
class CDialect : public Dialect {
 public:
  /// Each address space's keyword.
  struct Keywords {
    const char *block, *device, *shared, *constant, *local;
  };

  /// The kernel's function will be called `entry`. `library` goes before the names of the language's own functions.
  CDialect(const Unit& unit, std::string entry, const Keywords& keywords, const char* library);

  /// Legalises the kernel for these languages, and sets the image's `shared_bytes` and `entry`.
  std::vector<Array> prepare(Abilities abilities);

  std::string literal(const llvm::Constant& value) override;
  std::string declare(const llvm::Type& type, const std::string& name, bool exact) override;
  /// Clang ends the lives of a scope's variables at one exit, and a loop that leaves through that is not unrolled.
  bool declares_in_place() override { return false; }
  std::string convert(const std::string& value, const llvm::Type& type, bool is_signed) override;
  std::string select(Operands operands) override;
  std::string is_nan(const std::string& value) override;
  std::string component(const std::string& vector, const llvm::Value& index, const std::string& position) override;
  std::string in_buffer(const llvm::Argument& root, const std::string& position, llvm::Instruction& access) override;
  std::string loop(bool rolled) override;
  std::pair<std::string, std::string> once() override;
  std::string declare(const Array& array, const std::string& name) override;

 protected:
  /// The parameters that both programs have: the block as vectors of four words, and the dynamic workgroup memory.
  static constexpr const char *block_words = "block_words", *dynamic_memory = "dynamic_memory";

  static std::string type_name(const llvm::Type& type, bool is_signed = false);
  /// What makes a vector of the components that follow in brackets.
  virtual std::string vector_maker(const llvm::Type& type) = 0;

  /// A call of one of the language's own functions.
  std::string applied(std::string_view function, Operands arguments) const;
  /// A call of an intrinsic that both languages have under one name.
  std::string intrinsic(const llvm::CallInst& call, Operands arguments);
  /// The name of an approximation, without the language's prefix; "recip" for the reciprocal.
  static const char* approximation(const llvm::CallInst& call);
  /// The last word of the name of an `atomicrmw`'s function other than an exchange, and whether it is signed.
  static std::pair<const char*, bool> atomic_operation(const llvm::AtomicRMWInst& update);
  /// A pointer to `place`, which `access` reaches, as one to `type`.
  std::string pointer(const std::string& type, const std::string& place, llvm::Instruction& access) const;
  /// Returns `name`, having put `definition` at file scope unless that name is defined already.
  std::string helper(const std::string& name, const std::string& definition);

  /// Declares the pointer through which the kernel reaches `root`, as `start` cast to a pointer to bytes.
  std::string buffer_start(const llvm::Argument& root, const std::string& start) const;

  const Unit& unit_;
  const std::string entry_;
  Keywords keywords_;
  /// What the kernel has needed so far: its buffers by their number, and text for file scope.
  std::map<unsigned, const llvm::Argument*> buffers_;
  std::string file_scope_;
  bool has_dynamic_memory_ = false;

 private:
  const char* keyword(Space space) const;

  const char* library_;
  std::map<std::string, Space> arrays_;
};

}  // namespace treadle::compiler::shader
