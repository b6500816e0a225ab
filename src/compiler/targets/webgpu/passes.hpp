// The passes that WGSL needs besides those of every shading language. webgpu_target.cpp sets their order.
#pragma once

#include <llvm/ADT/SmallVectorExtras.h>

#include "compiler/hub.hpp"

namespace treadle::compiler::webgpu {

/// Reads the spans' counts as 32 bits, which hold that of any buffer that can be bound. Takes and leaves hub form.
void narrow_counts(const Unit& unit);

/// Unrolls the short innermost loops that load or compute. Takes and leaves hub form.
void unroll_inner_loops(llvm::Function& function);

/// Hides from the driver where a floating-point operand came from, wherever it could otherwise undo a rounding or lose
/// a NaN: WGSL allows any rearrangement. Takes and leaves hub form.
void keep_roundings(llvm::Function& function);

/// Holds each i64 in two i32. Memory must be reached in words already.
void split_wide_integers(llvm::Function& function);

/// Leaves no value but i1, i32 and float, and no operation on constants alone, which WGSL may refuse to evaluate.
void reduce_to_words(llvm::Function& function);

/// How the names of the functions in wgsl_helpers.cpp begin in LLVM IR.
inline constexpr llvm::StringLiteral helper_prefix = "wgsl.";

/// Calls one of those, which has no side effects.
inline llvm::CallInst* call_helper(llvm::IRBuilderBase& builder, llvm::StringRef name, llvm::Type* result,
                                   llvm::ArrayRef<llvm::Value*> arguments) {
  const auto parameters = llvm::map_to_vector(arguments, [](llvm::Value* argument) { return argument->getType(); });
  llvm::CallInst* call =
      builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                             (helper_prefix + name).str(), llvm::FunctionType::get(result, parameters, false)),
                         arguments);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

}  // namespace treadle::compiler::webgpu
