// Keeps a driver's optimiser from seeing how a value was made, where it would go wrong if it knew.
#pragma once

#include "compiler/hub.hpp"

namespace treadle::compiler {

/// Loads `abi::Header::zero`.
llvm::Value* load_zero(llvm::IRBuilderBase& builder);

/// The same number, by way of that `zero`.
llvm::Value* hide_origin(llvm::IRBuilderBase& builder, llvm::Value* number, llvm::Value* zero);

/// Hides each 8- or 16-bit number that may be a negation, unless its sign cannot matter. NVIDIA's compilers negate in
/// a wider register and take the result for sign-extended, so that `int16_t(-x)` is 32768 when `x` is -32768.
void hide_narrow_negations(llvm::Function& function);

}  // namespace treadle::compiler
