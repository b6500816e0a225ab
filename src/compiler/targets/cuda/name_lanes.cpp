// `activemask` tells which lanes happen to be together, and the assembler is free to part or join them. A vote at the
// branch that parted them tells which lanes ought to be, and an instruction that names those waits for them.
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/targets/cuda/lane_flow.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

namespace {

class Masks {
 public:
  Masks(Function& entry, const Convergence& convergence) : convergence_(convergence), flow_(entry, convergence) {}

  Value* of(BasicBlock& block) {
    if (!convergence_.divergent.contains(&block)) return ConstantInt::getAllOnesValue(word(block));
    if (Value* known = known_.lookup(&block)) return known;
    if (const Loop* loop = flow_.loop_from(block)) return of_turn(*loop);
    BasicBlock& source = flow_.source(block);
    Value* arrived = of(source);
    // Finding a loop's mask finds those on the way to its latch.
    if (Value* known = known_.lookup(&block)) return known;
    return known_[&block] = flow_.is_arm(block) ? vote(arrived, source, block) : arrived;
  }

 private:
  static Type* word(const BasicBlock& block) { return Type::getInt32Ty(block.getContext()); }

  /// Those of the lanes that `arrived` at `from` which go on to `to`.
  static Value* vote(Value* arrived, BasicBlock& from, const BasicBlock& to) {
    auto* branch = cast<BranchInst>(from.getTerminator());
    if (branch->isUnconditional()) return arrived;
    IRBuilder<> builder(branch);
    Value* taken = branch->getCondition();
    if (branch->getSuccessor(0) != &to) taken = builder.CreateNot(taken);
    return builder.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {arrived, taken});
  }

  Value* of_turn(const Loop& loop) {
    BasicBlock& header = *loop.getHeader();
    PHINode* mask = PHINode::Create(word(header), 2, "", header.begin());
    known_[&header] = mask;
    for (BasicBlock* from : predecessors(&header)) mask->addIncoming(vote(of(*from), *from, header), from);
    return mask;
  }

  const Convergence& convergence_;
  LaneFlow flow_;
  DenseMap<const BasicBlock*, Value*> known_;
};

}  // namespace

std::vector<Value*> name_lanes(Function& entry, const Convergence& convergence, ArrayRef<CallInst*> operations) {
  Masks masks(entry, convergence);
  std::vector<Value*> named;
  for (CallInst* operation : operations) named.push_back(masks.of(*operation->getParent()));
  return named;
}

}  // namespace treadle::compiler::cuda
