// What differs between the shading languages of the C family. The printer writes the rest.
#pragma once

#include <span>
#include <string>

#include "compiler/targets/shader/legalize.hpp"

namespace treadle::compiler::shader {

/// The operands of an instruction as text. A pointer is the place that it names.
using Operands = std::span<const std::string>;

/// Spells one kernel in one language. Integers are unsigned unless a method says otherwise.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// A scalar number or truth value, or a vector of zeros.
  virtual std::string literal(const llvm::Constant& value) = 0;
  /// Declares a variable, without a semicolon. The arithmetic assigned to an `exact` one is never rearranged.
  virtual std::string declare(const llvm::Type& type, const std::string& name, bool exact) = 0;
  /// The same for one that is given its value at once, and never another.
  virtual std::string define(const llvm::Type& type, const std::string& name, bool exact) {
    return declare(type, name, exact);
  }
  /// Whether a variable may be declared where it is first assigned, and not only at the top.
  virtual bool declares_in_place() { return true; }
  /// Converts a number to `type`, taken as signed if it is an integer and `is_signed`.
  virtual std::string convert(const std::string& value, const llvm::Type& type, bool is_signed) = 0;
  /// The same bits, from an integer to a floating-point `type` or from a floating-point number to an integer.
  virtual std::string reinterpret(const std::string& value, const llvm::Type& type) = 0;
  /// `operands[1]` if `operands[0]`, else `operands[2]`.
  virtual std::string select(Operands operands) = 0;
  virtual std::string is_nan(const std::string& value) = 0;

  /// One component of a vector, as a place if the vector is one. `position` is `index` as text.
  virtual std::string component(const std::string& vector, const llvm::Value& /*index*/, const std::string& position) {
    return vector + "[" + position + "]";
  }
  /// The place that `access` reaches in the buffer `root`. What `position` counts depends on `Abilities::buffers`.
  virtual std::string in_buffer(const llvm::Argument& root, const std::string& position, llvm::Instruction& access) = 0;
  /// A load or a store that is not atomic.
  virtual std::string access(llvm::Instruction& instruction, Operands operands) {
    return isa<llvm::LoadInst>(instruction) ? operands[0] : operands[1] + " = " + operands[0];
  }
  /// An expression for a call of an intrinsic or a builtin.
  virtual std::string call(const llvm::CallInst& call, Operands arguments) = 0;
  /// An expression for a relaxed atomic access or a fence. A compare-and-swap gives the value that it found.
  virtual std::string atomic(llvm::Instruction& instruction, Operands operands) = 0;
  /// The text of a native statement, given that of each operand. A pointer is an address, or an array and an index.
  virtual std::string native(const llvm::CallInst& call, Operands /*operands*/) {
    fail(call, "this target has no native statements: put them behind target::has or target::require");
  }

  /// What opens an endless loop. The driver should not unroll one that is `rolled`.
  virtual std::string loop(bool /*rolled*/) { return "while (true) {"; }
  /// What opens and closes a statement that runs once and that `break` leaves.
  virtual std::pair<std::string, std::string> once() = 0;
  /// Declares an array. Returns the declaration if it belongs inside the kernel.
  virtual std::string declare(const Array& array, const std::string& name) = 0;
  /// The whole program around the kernel's statements, with all that earlier calls turned out to need.
  virtual std::string program(const std::string& body) = 0;
};

/// Writes a function that `legalize` has prepared.
std::string print(llvm::Function& function, std::span<const Array> arrays, Dialect& dialect);

}  // namespace treadle::compiler::shader
