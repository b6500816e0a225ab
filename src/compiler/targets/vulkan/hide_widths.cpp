// NVIDIA's driver picks narrower instructions for numbers that it knows to be narrow, and some of its picks are wrong.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include <bit>

#include "compiler/passes/hide.hpp"
#include "compiler/targets/vulkan/passes.hpp"

namespace treadle::compiler::vulkan {

using namespace llvm;
using namespace PatternMatch;

namespace {

// It miscounts the bits of an 8- or 16-bit number from a buffer.
bool is_narrow_count(Instruction& count) {
  return match(&count, m_Intrinsic<Intrinsic::ctpop>()) &&
         computeKnownBits(count.getOperand(0), count.getDataLayout()).countMaxActiveBits() <= 16;
}

// It takes `int64_t(x) << 31` for a product of two signed words, the second of which is then negative.
bool is_half_shift(Instruction& shift) {
  const unsigned half = shift.getType()->getIntegerBitWidth() / 2;
  return half >= 16 && match(&shift, m_Shl(m_Value(), m_SpecificInt(half - 1))) &&
         ComputeNumSignBits(shift.getOperand(0), shift.getDataLayout()) > half &&
         !isKnownNonNegative(shift.getOperand(0), shift.getDataLayout());
}

// It compares `x << 4 >> 4` as if it had no sign.
bool extends_odd_width(Instruction& shift) {
  const unsigned bits = shift.getType()->getIntegerBitWidth();
  uint64_t count = 0;
  return match(&shift, m_AShr(m_Value(), m_ConstantInt(count))) &&
         match(shift.getOperand(0), m_Shl(m_Value(), m_SpecificInt(count))) &&
         (!std::has_single_bit(bits - count) || bits - count < 8) &&
         (bits == 64 || any_of(shift.users(), IsaPred<ICmpInst>));
}

}  // namespace

void hide_widths(Function& function) {
  std::vector<Instruction*> found;
  for (Instruction& instruction : instructions(function))
    if (instruction.getType()->isIntegerTy() &&
        (is_narrow_count(instruction) || is_half_shift(instruction) || extends_odd_width(instruction)))
      found.push_back(&instruction);
  for (Instruction* instruction : found) {
    IRBuilder<> builder(instruction);
    Value *number = instruction->getOperand(0), *zero = load_zero(builder);
    if (isa<CallInst>(instruction)) {
      Value* word = hide_origin(builder, builder.CreateZExtOrTrunc(number, builder.getInt32Ty()), zero);
      replace(*instruction,
              builder.CreateZExtOrTrunc(builder.CreateUnaryIntrinsic(Intrinsic::ctpop, word), number->getType()));
    } else {
      instruction->setOperand(0, hide_origin(builder, number, zero));
    }
  }
}

}  // namespace treadle::compiler::vulkan
