#include "compiler/targets/shader/indices.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Support/KnownBits.h>

namespace treadle::compiler::shader {

using llvm::Instruction;
using llvm::Value;

Value* Indices::shifted(Value* value, unsigned shift) {
  if (shift == 0 && value->getType()->isIntegerTy(32)) return value;
  if (Value* known = known_.lookup({value, shift})) return known;
  Value* result = compute(value, shift);
  return known_[{value, shift}] = result;
}

Value* Indices::compute(Value* value, unsigned shift) {
  const llvm::DataLayout& layout = function_.getDataLayout();
  llvm::IRBuilder<> builder(function_.getContext());
  llvm::Type* word = builder.getInt32Ty();
  const auto plainly = [&] {
    return builder.CreateZExtOrTrunc(shift ? builder.CreateLShr(value, shift) : value, word);
  };
  auto* source = dyn_cast<Instruction>(value);
  if (!source) return plainly();
  llvm::BasicBlock* block = source->getParent();
  builder.SetInsertPoint(block, isa<llvm::PHINode>(source) ? block->getFirstInsertionPt() : ++source->getIterator());

  const bool wide = value->getType()->isIntegerTy(64);
  if (auto* phi = dyn_cast<llvm::PHINode>(source); phi && wide) {
    auto* narrow = llvm::PHINode::Create(word, phi->getNumIncomingValues(), "", phi->getIterator());
    known_[{value, shift}] = narrow;
    for (llvm::Use& incoming : phi->incoming_values())
      narrow->addIncoming(shifted(incoming, shift), phi->getIncomingBlock(incoming));
    return narrow;
  }
  if (isa<llvm::ZExtInst>(source) && source->getOperand(0)->getType()->isIntegerTy(32))
    return shifted(source->getOperand(0), shift);
  if (isa<llvm::SExtInst>(source) && source->getOperand(0)->getType()->isIntegerTy(32) && shift == 0)
    return source->getOperand(0);
  if (auto* select = dyn_cast<llvm::SelectInst>(source); select && wide) {
    Value* chosen = shifted(select->getTrueValue(), shift);
    return builder.CreateSelect(select->getCondition(), chosen, shifted(select->getFalseValue(), shift));
  }

  // Arithmetic narrower than an offset must not wrap, or the bits that it lost would come back.
  auto* binary = dyn_cast<llvm::BinaryOperator>(source);
  if (!binary || (!wide && isa<llvm::OverflowingBinaryOperator>(binary) && !binary->hasNoUnsignedWrap()))
    return plainly();
  Value *x = binary->getOperand(0), *y = binary->getOperand(1);
  const auto divisible = [&](Value* term) {
    return llvm::computeKnownBits(term, layout).countMinTrailingZeros() >= shift;
  };
  const auto combine = [&](Instruction::BinaryOps opcode, unsigned x_shift, unsigned y_shift) {
    Value* left = shifted(x, x_shift);
    Value* right = shifted(y, y_shift);
    return right == llvm::ConstantExpr::getBinOpIdentity(opcode, word, true) ? left
                                                                             : builder.CreateBinOp(opcode, left, right);
  };
  switch (binary->getOpcode()) {
    case Instruction::Or:
      return combine(cast<llvm::PossiblyDisjointInst>(binary)->isDisjoint() ? Instruction::Add : Instruction::Or, shift,
                     shift);
    case Instruction::And:
    case Instruction::Xor: return combine(binary->getOpcode(), shift, shift);
    case Instruction::Add: return divisible(y) || divisible(x) ? combine(Instruction::Add, shift, shift) : plainly();
    case Instruction::Sub: return divisible(y) ? combine(Instruction::Sub, shift, shift) : plainly();
    case Instruction::Mul: return divisible(y) ? combine(Instruction::Mul, 0, shift) : plainly();
    case Instruction::Shl: {
      const auto* constant = dyn_cast<llvm::ConstantInt>(y);
      if (!constant || constant->getZExtValue() >= 32) return plainly();
      const unsigned amount = constant->getZExtValue();
      return amount <= shift ? shifted(x, shift - amount) : builder.CreateShl(shifted(x, 0), amount - shift);
    }
    default: return plainly();
  }
}

}  // namespace treadle::compiler::shader
