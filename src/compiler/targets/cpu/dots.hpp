// Dot products of the narrow integers in a word. x86 has them for whole vectors only, so they stay calls until widened.
#pragma once

#include "compiler/hub.hpp"
#include "compiler/targets/cpu/machine.hpp"

namespace treadle::compiler::cpu {

/// What each 32-bit operand of a dot product holds.
enum class Packing : uint8_t { unsigned_bytes, signed_bytes, signed_halves };

/// `sum` plus the dot product of the words `a` and `b`, which are both of bytes or both of halves. The sum wraps.
llvm::Value* call_dot(llvm::IRBuilderBase& builder, llvm::Value* a, Packing a_holds, llvm::Value* b, Packing b_holds,
                      llvm::Value* sum);

/// Whether `value` came from `call_dot`.
bool is_dot(const llvm::Value& value);

/// Computes such a call in each lane, given what `vector` makes of its operands.
llvm::Value* widen_dot(llvm::IRBuilderBase& builder, const Machine& machine, llvm::CallInst& call,
                       llvm::function_ref<llvm::Value*(llvm::Value*)> vector);

/// Computes the calls that widening left on single numbers.
void lower_scalar_dots(llvm::Function& function, const Machine& machine);

/// Whether a kernel in hub form takes dot products of bytes.
bool has_byte_dots(llvm::Function& kernel);

}  // namespace treadle::compiler::cpu
