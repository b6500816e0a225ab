// The product of packed bytes, for a target that has no instruction for it.
#pragma once

#include "compiler/hub.hpp"

namespace treadle::compiler {

/// The result of a call of `Builtin::dot4`, from shifts, products and sums.
inline llvm::Value* spell_dot4(llvm::IRBuilderBase& builder, const llvm::CallInst& call) {
  llvm::Value* sum = call.getArgOperand(2);
  for (unsigned shift = 0; shift < 32; shift += 8) {
    const auto byte = [&](unsigned side) {
      llvm::Value* bits = builder.CreateTrunc(builder.CreateLShr(call.getArgOperand(side), shift), builder.getInt8Ty());
      return builder.CreateIntCast(bits, builder.getInt32Ty(), constant_argument(call, 3 + side) != 0);
    };
    llvm::Value* left = byte(0);
    sum = builder.CreateAdd(sum, builder.CreateMul(left, byte(1)));
  }
  return sum;
}

}  // namespace treadle::compiler
