#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/CFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/targets/cpu/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

bool is_mask(const Value* value) { return value->getType()->isVectorTy() && value->getType()->isIntOrIntVectorTy(1); }

// The form of each mask that has a word per lane.
class Words {
 public:
  explicit Words(LLVMContext& context) : builder_(context) {}

  Value* of(Value* mask) { return isa<Constant>(mask) ? builder_.CreateSExt(mask, type_for(mask)) : words_.at(mask); }

  // Returns whether the words do without the mask itself. Its operands must have been added, unless it is a phi.
  bool add(Instruction& mask) {
    builder_.SetInsertPoint(isa<PHINode>(mask) ? &mask : mask.getNextNode());
    Value* const alone = from_operands(mask);
    words_[&mask] = alone ? alone : builder_.CreateSExt(&mask, type_for(&mask));
    return alone != nullptr;
  }

 private:
  Type* type_for(Value* mask) { return mask->getType()->getWithNewType(builder_.getInt32Ty()); }

  Value* from_operands(Instruction& mask) {
    const auto operand = [&](unsigned i) { return of(mask.getOperand(i)); };
    if (isa<PHINode>(mask)) return builder_.CreatePHI(type_for(&mask), 2);
    if (mask.isBitwiseLogicOp())
      return builder_.CreateBinOp(cast<BinaryOperator>(mask).getOpcode(), operand(0), operand(1));
    if (isa<SelectInst>(mask) && is_mask(mask.getOperand(0))) {
      // A select hides poison in the side that it does not take.
      const auto side = [&](Value* taken, unsigned i) {
        return builder_.CreateAnd(
            taken, isGuaranteedNotToBeUndefOrPoison(operand(i)) ? operand(i) : builder_.CreateFreeze(operand(i)));
      };
      Value* const first = side(operand(0), 1);
      return builder_.CreateOr(first, side(builder_.CreateNot(operand(0)), 2));
    }
    if (Value* const flag = getSplatValue(&mask))
      return builder_.CreateVectorSplat(cast<VectorType>(mask.getType())->getElementCount(),
                                        builder_.CreateSExt(flag, builder_.getInt32Ty()));
    return nullptr;
  }

  IRBuilder<> builder_;
  DenseMap<Value*, Value*> words_;
};

}  // namespace

void unpack_masks(Function& function) {
  EliminateUnreachableBlocks(function);
  SmallVector<Instruction*> masks;
  for (BasicBlock* block : ReversePostOrderTraversal(&function))
    for (Instruction& instruction : *block)
      if (is_mask(&instruction)) masks.push_back(&instruction);

  Words words(function.getContext());
  SetVector<Instruction*> replaced;
  for (Instruction* mask : masks)
    if (words.add(*mask)) replaced.insert(mask);

  IRBuilder<> builder(function.getContext());
  for (Instruction* mask : masks) {
    auto* phi = dyn_cast<PHINode>(mask);
    for (unsigned i = 0; phi && i < phi->getNumIncomingValues(); ++i)
      cast<PHINode>(words.of(phi))->addIncoming(words.of(phi->getIncomingValue(i)), phi->getIncomingBlock(i));
    for (Use& use : make_early_inc_range(mask->uses())) {
      auto* user = cast<Instruction>(use.getUser());
      if (replaced.contains(user) || (!replaced.contains(mask) && user->getParent() == mask->getParent())) continue;
      builder.SetInsertPoint(user);
      use = builder.CreateIsNeg(words.of(mask));
    }
  }
  for (Instruction* mask : replaced) replace(*mask, PoisonValue::get(mask->getType()));
}

}  // namespace treadle::compiler::cpu
