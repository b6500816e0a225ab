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

/// Hides the 8- and 16-bit results whose upper bits NVIDIA's compilers mistake, since they compute in wider registers.
/// Those are negations, where `int16_t(-x)` can be 32768, and a signed minimum or maximum with a constant.
void hide_narrow_signs(llvm::Function& function);

}  // namespace treadle::compiler
