// In a loop, the ptxas of CUDA 13.0 turns `high(x * m) * d` into `x * high(m * d)`, where `high` is the upper word of a
// 64-bit product and `m` and `d` do not change. It leaves `mul.hi` alone.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

void name_high_words(Function& entry) {
  using namespace PatternMatch;
  SmallVector<WeakTrackingVH> replaced;
  for (Instruction* word : to_vector(make_pointer_range(instructions(entry)))) {
    Value *left = nullptr, *right = nullptr;
    if (!word->getType()->isIntegerTy(32) ||
        !match(word, m_Trunc(m_Shr(m_Mul(m_Value(left), m_Value(right)), m_SpecificInt(32)))) ||
        !left->getType()->isIntegerTy(64))
      continue;
    IRBuilder<> builder(word);
    const auto low = [&](Value* whole) { return builder.CreateTrunc(whole, word->getType()); };
    Value* high =
        pure_instruction(builder, "mul.hi.u32 $0, $1, $2;", "=r,r,r", word->getType(), {low(left), low(right)});
    for (auto [factor, other] : {std::pair(left, right), std::pair(right, left)})
      if (computeKnownBits(factor, entry.getDataLayout()).countMinLeadingZeros() < 32)
        high = builder.CreateAdd(high, builder.CreateMul(low(builder.CreateLShr(factor, 32)), low(other)));
    word->replaceAllUsesWith(high), replaced.emplace_back(word);
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(replaced);
}

}  // namespace treadle::compiler::cuda
