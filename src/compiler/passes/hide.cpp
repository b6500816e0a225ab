#include "compiler/passes/hide.hpp"

#include "bundle/abi.hpp"

namespace treadle::compiler {

using namespace llvm;

Value* load_zero(IRBuilderBase& builder) {
  return load_argument(builder, builder.getInt32Ty(), offsetof(abi::Header, zero));
}

Value* hide_origin(IRBuilderBase& builder, Value* number, Value* zero) {
  Type* word = builder.getIntNTy(number->getType()->getPrimitiveSizeInBits());
  zero = builder.CreateZExtOrTrunc(zero, word);
  return builder.CreateBitCast(builder.CreateXor(zero, builder.CreateBitCast(number, word)), number->getType());
}

void lower_unknowns(Function& function) {
  for (CallInst* call : calls_of(function, Builtin::zero)) {
    IRBuilder<> builder(call);
    replace(*call, load_zero(builder));
  }
  // Each compares with a number of its own, so that no test tells how another goes.
  for (auto [index, call] : enumerate(calls_of(function, Builtin::never))) {
    IRBuilder<> builder(call);
    replace(*call, builder.CreateICmpEQ(load_zero(builder), builder.getInt32(index + 1)));
  }
}

}  // namespace treadle::compiler
