#include <llvm/IR/InstIterator.h>

#include "compiler/targets/cpu/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;

void unpack_masks(Function& function) {
  SmallVector<Instruction*> masks;
  for (Instruction& instruction : instructions(function))
    if (instruction.getType()->isVectorTy() && instruction.getType()->isIntOrIntVectorTy(1))
      masks.push_back(&instruction);

  IRBuilder<> builder(function.getContext());
  const auto words_of = [&](Value* mask) { return mask->getType()->getWithNewType(builder.getInt32Ty()); };
  DenseMap<Value*, Value*> words;
  for (Instruction* mask : masks) {
    builder.SetInsertPoint(isa<PHINode>(mask) ? mask : mask->getNextNode());
    words[mask] = isa<PHINode>(mask) ? builder.CreatePHI(words_of(mask), 2) : builder.CreateSExt(mask, words_of(mask));
  }
  for (Instruction* mask : masks) {
    auto* phi = dyn_cast<PHINode>(mask);
    for (unsigned i = 0; phi && i < phi->getNumIncomingValues(); ++i) {
      Value* incoming = phi->getIncomingValue(i);
      Value* unpacked = isa<Constant>(incoming) ? builder.CreateSExt(incoming, words_of(phi)) : words[incoming];
      cast<PHINode>(words[phi])->addIncoming(unpacked, phi->getIncomingBlock(i));
    }
    for (Use& use : make_early_inc_range(mask->uses())) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<PHINode>(user) || (!phi && user->getParent() == mask->getParent())) continue;
      builder.SetInsertPoint(user);
      use = builder.CreateIsNeg(words[mask]);
    }
  }
  for (Instruction* mask : masks)
    if (isa<PHINode>(mask)) replace(*mask, PoisonValue::get(mask->getType()));
}

}  // namespace treadle::compiler::cpu
