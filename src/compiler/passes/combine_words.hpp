// The step of a subgroup's reduction or scan, for those who must spell one out.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <treadle/kernel/builtins.hpp>

namespace treadle::compiler {

/// Combines two i32 as `how` says.
inline llvm::Value* combine_words(llvm::IRBuilderBase& builder, builtin::Combine how, llvm::Value* a, llvm::Value* b) {
  using builtin::Combine;
  using namespace llvm::Intrinsic;
  constexpr ID intrinsics[] = {0, smin, smax, umin, umax, 0, llvm::Intrinsic::minnum, llvm::Intrinsic::maxnum};
  llvm::Type* type = how >= Combine::add_f32 ? builder.getFloatTy() : builder.getInt32Ty();
  a = builder.CreateBitCast(a, type);
  b = builder.CreateBitCast(b, type);
  llvm::Value* result = how == Combine::add ? builder.CreateAdd(a, b)
                        : how == Combine::add_f32
                            ? builder.CreateFAdd(a, b)
                            : builder.CreateBinaryIntrinsic(intrinsics[static_cast<size_t>(how)], a, b);
  return builder.CreateBitCast(result, builder.getInt32Ty());
}

}  // namespace treadle::compiler
