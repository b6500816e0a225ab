// The step of a subgroup's reduction or scan, for those who must spell one out.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <treadle/kernel/builtins.hpp>

namespace treadle::compiler {

/// The word that leaves any other as it is.
inline uint32_t neutral_word(builtin::Combine how) {
  constexpr uint32_t minus_zero = 0x80000000, nan = 0x7fc00000;
  constexpr uint32_t words[] = {0, INT32_MAX, 1U << 31, UINT32_MAX, 0, minus_zero, nan, nan};
  return words[static_cast<size_t>(how)];
}

/// Combines two i32, or two vectors of them, as `how` says.
inline llvm::Value* combine_words(llvm::IRBuilderBase& builder, builtin::Combine how, llvm::Value* a, llvm::Value* b) {
  using builtin::Combine;
  using namespace llvm::Intrinsic;
  constexpr ID intrinsics[] = {0, smin, smax, umin, umax, 0, llvm::Intrinsic::minnum, llvm::Intrinsic::maxnum};
  llvm::Type* words = a->getType();
  llvm::Type* type = how >= Combine::add_f32 ? words->getWithNewType(builder.getFloatTy()) : words;
  a = builder.CreateBitCast(a, type);
  b = builder.CreateBitCast(b, type);
  llvm::Value* result = how == Combine::add ? builder.CreateAdd(a, b)
                        : how == Combine::add_f32
                            ? builder.CreateFAdd(a, b)
                            : builder.CreateBinaryIntrinsic(intrinsics[static_cast<size_t>(how)], a, b);
  return builder.CreateBitCast(result, words);
}

}  // namespace treadle::compiler
