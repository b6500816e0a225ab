// Spells in other ways what a driver gets wrong. NVIDIA's optimises with an LLVM of its own, which makes intrinsics
// that its code generator lacks.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/targets/vulkan/passes.hpp"

namespace treadle::compiler::vulkan {
namespace {

// A swap of two bytes gives an undefined value. As a product, which sets a number beside itself, it goes unnoticed.
void hide_byte_swap(llvm::Instruction& instruction) {
  llvm::SmallVector<llvm::Instruction*> found;
  if (!llvm::recognizeBSwapOrBitReverseIdiom(&instruction, true, false, found)) return;
  llvm::Instruction* swap = *llvm::find_if(found, llvm::IsaPred<llvm::IntrinsicInst>);
  llvm::Value* result = found.back();
  if (swap->getType()->isIntegerTy(16)) {
    llvm::IRBuilder<> builder(swap);
    llvm::Value* wide = builder.CreateZExt(swap->getOperand(0), builder.getInt32Ty());
    llvm::Value* twice = builder.CreateMul(wide, builder.getInt32(0x10001));
    instruction.replaceAllUsesWith(result);
    replace(*swap, builder.CreateTrunc(builder.CreateLShr(twice, 8), swap->getType()));
    return;
  }
  for (llvm::Instruction* made : llvm::reverse(found)) made->eraseFromParent();
}

// Comparing with `~0 / x` becomes a test for an overflowing product, and that fails to compile in a kernel which also
// converts a float to 64 bits. The quotient is the same as `~x / x + 1`.
void hide_overflow_test(llvm::Instruction& division) {
  const auto* dividend = dyn_cast<llvm::ConstantInt>(division.getOperand(0));
  if (!dividend || !dividend->isMinusOne()) return;
  llvm::IRBuilder<> builder(&division);
  llvm::Value* divisor = division.getOperand(1);
  llvm::Value* one_less = builder.CreateUDiv(builder.CreateNot(divisor), divisor);
  replace(division, builder.CreateAdd(one_less, llvm::ConstantInt::get(division.getType(), 1)));
}

// On some processors lavapipe leaves a double as it is when told to truncate it, or to round it to even.
void hide_rounding(llvm::IntrinsicInst& call) {
  if (call.getIntrinsicID() != llvm::Intrinsic::trunc && call.getIntrinsicID() != llvm::Intrinsic::roundeven) return;
  llvm::IRBuilder<> builder(&call);
  const auto apply = [&](llvm::Intrinsic::ID function, llvm::Value* value) {
    return builder.CreateUnaryIntrinsic(function, value);
  };
  llvm::Value *x = call.getArgOperand(0), *half = llvm::ConstantFP::get(x->getType(), 0.5);
  llvm::Value *below = apply(llvm::Intrinsic::floor, x), *above = apply(llvm::Intrinsic::ceil, x);
  llvm::Value* up = builder.CreateFCmpOLT(x, llvm::ConstantFP::getZero(x->getType()));
  if (call.getIntrinsicID() == llvm::Intrinsic::roundeven) {
    llvm::Value *middle = builder.CreateFAdd(below, half), *halved = builder.CreateFMul(below, half);
    llvm::Value* odd = builder.CreateFCmpONE(apply(llvm::Intrinsic::floor, halved), halved);
    up = builder.CreateSelect(odd, builder.CreateFCmpOGE(x, middle), builder.CreateFCmpOGT(x, middle));
  }
  replace(call, builder.CreateSelect(up, above, below));
}

}  // namespace

void hide_idioms(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
    if (instruction.getOpcode() == llvm::Instruction::Or)
      hide_byte_swap(instruction);
    else if (instruction.getOpcode() == llvm::Instruction::UDiv)
      hide_overflow_test(instruction);
    else if (auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction); call && call->getType()->isDoubleTy())
      hide_rounding(*call);
}

}  // namespace treadle::compiler::vulkan
