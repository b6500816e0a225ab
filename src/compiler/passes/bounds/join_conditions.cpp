// `if (a && b)` arrives as two branches. LLVM leaves them so when the body uses something that `b` computed.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <functional>

#include "compiler/passes/bounds/bounds.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

/// About what a branch costs a GPU, with the instructions that reconverge after it.
constexpr ptrdiff_t max_condition_size = 6;

BranchInst* conditional_end(BasicBlock* block) {
  auto* branch = block ? dyn_cast<BranchInst>(block->getTerminator()) : nullptr;
  return branch && branch->isConditional() ? branch : nullptr;
}

/// A GPU's instructions take the kernel's arguments as operands, for nothing.
bool reads_argument(const Instruction& instruction) {
  const Value* pointer = getPointerOperand(&instruction);
  return pointer && getUnderlyingObject(pointer) == instruction.getFunction()->getArg(0);
}

/// Moves `second`, if it holds no more than the second half of a condition, into the block that tests the first.
void join(BasicBlock& second, LoopInfo& loops) {
  BasicBlock* first = second.getSinglePredecessor();
  BranchInst *outer = conditional_end(first), *inner = conditional_end(&second);
  if (!outer || first == &second || isa<PHINode>(second.front()) || !inner ||
      count_if(second, std::not_fn(reads_argument)) > max_condition_size)
    return;
  bool enters_if_true = outer->getSuccessor(0) == &second;
  BasicBlock* skip = outer->getSuccessor(enters_if_true ? 1 : 0);
  // Each way out of a loop has a trip count of its own, which unrolling needs.
  if (loops.getLoopFor(skip) != loops.getLoopFor(first) || loops.getLoopFor(&second) != loops.getLoopFor(first)) return;
  bool skips_if_true = inner->getSuccessor(0) == skip;
  auto agrees = [&](PHINode& phi) {
    return phi.getIncomingValueForBlock(first) == phi.getIncomingValueForBlock(&second);
  };
  auto is_harmless = [](Instruction& instruction) {
    return instruction.isTerminator() || ((!instruction.mayReadOrWriteMemory() || reads_argument(instruction)) &&
                                          isSafeToSpeculativelyExecute(&instruction));
  };
  if (count(successors(&second), skip) != 1 || !all_of(skip->phis(), agrees) || !all_of(second, is_harmless)) return;

  IRBuilder<> builder(inner);
  Value *enters = outer->getCondition(), *own = inner->getCondition();
  if (enters_if_true == skips_if_true) enters = builder.CreateNot(enters);
  inner->setCondition(skips_if_true ? builder.CreateLogicalOr(enters, own) : builder.CreateLogicalAnd(enters, own));
  for (Instruction& instruction : drop_end(second)) instruction.dropUBImplyingAttrsAndMetadata();
  skip->removePredecessor(first, /*KeepOneInputPHIs=*/true);
  ReplaceInstWithInst(outer, BranchInst::Create(&second));
  MergeBlockIntoPredecessor(&second, nullptr, &loops);
}

}  // namespace

void join_conditions(Function& function) {
  LoopInfo loops{DominatorTree(function)};
  for (BasicBlock& block : make_early_inc_range(function)) join(block, loops);
}

}  // namespace treadle::compiler::bounds
