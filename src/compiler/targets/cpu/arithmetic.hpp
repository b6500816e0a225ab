// Floating-point operations that a processor lacks, built from those it has. All but `soft_fma` of doubles vectorise.
#pragma once

#include <treadle/kernel/builtins.hpp>

#include "compiler/hub.hpp"

namespace treadle::compiler::cpu {

/// `treadle_approximate`, within a few units in the last place.
llvm::Value* approximate(llvm::IRBuilderBase& builder, builtin::Approximation function, llvm::Value* x);

/// The float that the i16 `bits` of an f16 stand for.
llvm::Value* soft_f16_to_f32(llvm::IRBuilderBase& builder, llvm::Value* bits);

/// The bits of the f16 nearest to `value`, ties to even.
llvm::Value* soft_f32_to_f16(llvm::IRBuilderBase& builder, llvm::Value* value);

/// `a * b + c` with one rounding, in floats or doubles.
llvm::Value* soft_fma(llvm::IRBuilderBase& builder, llvm::Value* a, llvm::Value* b, llvm::Value* c);

}  // namespace treadle::compiler::cpu
