// Keeps a driver's optimiser from seeing how a value was made, where it would go wrong if it knew.
#pragma once

#include "compiler/hub.hpp"

namespace treadle::compiler {

/// Loads `abi::Header::zero`.
llvm::Value* load_zero(llvm::IRBuilderBase& builder);

/// The same number, by way of that `zero`.
llvm::Value* hide_origin(llvm::IRBuilderBase& builder, llvm::Value* number, llvm::Value* zero);

/// Replaces `Builtin::zero` and `Builtin::never` with reads of that word.
void lower_unknowns(llvm::Function& function);

}  // namespace treadle::compiler
