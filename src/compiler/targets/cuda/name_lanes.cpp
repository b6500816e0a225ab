// `activemask` tells which lanes happen to be together, and the assembler is free to part or join them. A vote at the
// branch that parted them tells which lanes ought to be, and an instruction that names those waits for them.
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

namespace {

class Masks {
 public:
  Masks(Function& entry, const Convergence& convergence)
      : convergence_(convergence), dominators_(entry), loops_(dominators_) {}

  Value* of(BasicBlock& block) {
    if (!convergence_.divergent.contains(&block)) return ConstantInt::getAllOnesValue(word(block));
    if (Value* known = known_.lookup(&block)) return known;
    Value* mask = derive(block);
    return known_[&block] = mask;
  }

 private:
  static Type* word(const BasicBlock& block) { return Type::getInt32Ty(block.getContext()); }

  Value* derive(BasicBlock& block) {
    BasicBlock* before = dominators_[&block]->getIDom()->getBlock();
    if (block.getSinglePredecessor() && !is_in_other_loop(*before, block) && succ_size(before) == 2) {
      auto* branch = cast<BranchInst>(before->getTerminator());
      IRBuilder<> builder(branch);
      Value* taken = branch->getCondition();
      if (branch->getSuccessor(0) != &block) taken = builder.CreateNot(taken);
      Value* arrived = of(*before);
      return builder.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {arrived, taken});
    }
    while (is_in_other_loop(*before, block)) before = dominators_[before]->getIDom()->getBlock();
    if (!loops_.isLoopHeader(&block) && all_come(*before, block)) return of(*before);
    return IRBuilder<>(&block, block.getFirstInsertionPt()).CreateIntrinsic(Intrinsic::nvvm_activemask, {});
  }

  bool is_in_other_loop(const BasicBlock& before, const BasicBlock& block) const {
    const Loop* loop = loops_.getLoopFor(&before);
    return loop && !loop->contains(&block);
  }

  /// Whether each lane at `from` comes to `to`, which it dominates, or else leaves the kernel.
  bool all_come(BasicBlock& from, BasicBlock& to) const {
    df_iterator_default_set<BasicBlock*> between;
    between.insert(&from);
    for ([[maybe_unused]] BasicBlock* visited : inverse_depth_first_ext(&to, between)) {
    }
    auto stays = [&](BasicBlock* next) {
      return (next != &from && between.contains(next)) || !convergence_.leading.contains(next);
    };
    return all_of(between, [&](BasicBlock* block) { return block == &to || all_of(successors(block), stays); });
  }

  const Convergence& convergence_;
  DominatorTree dominators_;
  LoopInfo loops_;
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
