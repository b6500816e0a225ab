// `if (a && b)` arrives as two branches. LLVM leaves them so when the body uses something that `b` computed.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/bounds/bounds.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

/// About what a branch costs a GPU, with the instructions that reconverge after it.
constexpr size_t max_condition_size = 6;

BranchInst* conditional_end(BasicBlock* block) {
  auto* branch = block ? dyn_cast<BranchInst>(block->getTerminator()) : nullptr;
  return branch && branch->isConditional() ? branch : nullptr;
}

/// Moves `second`, if it holds no more than the second half of a condition, into the block that tests the first.
void join(BasicBlock& second) {
  BasicBlock* first = second.getSinglePredecessor();
  BranchInst *outer = conditional_end(first), *inner = conditional_end(&second);
  if (!outer || !inner || second.size() > max_condition_size) return;
  bool enters_if_true = outer->getSuccessor(0) == &second;
  BasicBlock* skip = outer->getSuccessor(enters_if_true ? 1 : 0);
  bool skips_if_true = inner->getSuccessor(0) == skip;
  auto agrees = [&](PHINode& phi) {
    return phi.getIncomingValueForBlock(first) == phi.getIncomingValueForBlock(&second);
  };
  auto is_harmless = [](Instruction& instruction) {
    return instruction.isTerminator() ||
           (!instruction.mayReadOrWriteMemory() && isSafeToSpeculativelyExecute(&instruction));
  };
  if (count(successors(&second), skip) != 1 || !all_of(skip->phis(), agrees) || !all_of(second, is_harmless)) return;

  IRBuilder<> builder(inner);
  Value *enters = outer->getCondition(), *own = inner->getCondition();
  if (enters_if_true == skips_if_true) enters = builder.CreateNot(enters);
  inner->setCondition(skips_if_true ? builder.CreateLogicalOr(enters, own) : builder.CreateLogicalAnd(enters, own));
  for (Instruction& instruction : drop_end(second)) instruction.dropUBImplyingAttrsAndMetadata();
  skip->removePredecessor(first, /*KeepOneInputPHIs=*/true);
  ReplaceInstWithInst(outer, BranchInst::Create(&second));
  MergeBlockIntoPredecessor(&second);
}

}  // namespace

void join_conditions(Function& function) {
  for (BasicBlock& block : make_early_inc_range(function)) join(block);
}

}  // namespace treadle::compiler::bounds
