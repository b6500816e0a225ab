// A warp instruction names the lanes that take part. Naming all of them makes those that lag catch up, and is right
// wherever every lane that has not left the kernel will come. That fails only between a branch on which lanes disagree
// and the block where they meet again. A way out of the kernel, such as a failed bounds check, is no such branch.
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/CycleAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

namespace {

using Blocks = df_iterator_default_set<BasicBlock*>;

// A barrier counts: a lane that waits there has not left, and will not come.
bool has_operation(const BasicBlock* block) {
  return has_barrier(block) ||
         any_of(*block, [](const Instruction& instruction) { return is_subgroup_operation(instruction); });
}

// The blocks from which an operation can still be reached.
Blocks leading_to_operations(Function& entry) {
  Blocks leading;
  for (BasicBlock& block : entry)
    if (has_operation(&block))
      for ([[maybe_unused]] BasicBlock* visited : inverse_depth_first_ext(&block, leading)) {
      }
  return leading;
}

// Whether a way out is the one that ends a loop with operations in it; without it the loop would have no end.
bool ends_loop(BasicBlock& block, const LoopInfo& loops, const DominatorTree& dominators) {
  const Loop* loop = loops.getLoopFor(&block);
  if (!loop || none_of(loop->blocks(), has_operation)) return false;
  auto always_runs = [&](BasicBlock* exiting) { return dominators.dominates(exiting, loop->getLoopLatch()); };
  SmallVector<BasicBlock*> exiting;
  loop->getExitingBlocks(exiting);
  return always_runs(&block) || none_of(exiting, always_runs);
}

// The blocks between a split and the post-dominator where its lanes meet again. Lanes do not meet in a block of a loop
// if some come there only in a later iteration.
std::vector<BasicBlock*> blocks_apart(BasicBlock& split, const PostDominatorTree& meetings, const LoopInfo& loops) {
  for (const DomTreeNode* node = meetings[&split]->getIDom();; node = node->getIDom()) {
    Blocks seen;
    std::vector<BasicBlock*> apart;
    if (node->getBlock()) seen.insert(node->getBlock());
    for (BasicBlock* next : successors(&split)) append_range(apart, depth_first_ext(next, seen));
    const Loop* loop = loops.getLoopFor(node->getBlock());
    if (!loop || !loop->contains(&split) || !is_contained(apart, loop->getHeader())) return apart;
  }
}

// A block's immediate dominator, if that can go nowhere else. Branches on the subgroup's width are not folded yet.
const DomTreeNode* sole_way_in(const DomTreeNode& node) {
  const DomTreeNode* before = node.getIDom();
  auto* branch = before ? dyn_cast<BranchInst>(before->getBlock()->getTerminator()) : nullptr;
  if (!branch) return nullptr;
  if (branch->isUnconditional()) return before;
  auto* test = dyn_cast<Instruction>(branch->getCondition());
  const Constant* known = test ? ConstantFoldInstruction(test, test->getDataLayout()) : nullptr;
  return known && branch->getSuccessor(known->isNullValue() ? 1 : 0) == node.getBlock() ? before : nullptr;
}

}  // namespace

bool has_barrier(const BasicBlock* block) {
  return any_of(*block, [](const Instruction& instruction) {
    auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
    return intrinsic && intrinsic->getIntrinsicID() == Intrinsic::nvvm_barrier_cta_sync_aligned_all;
  });
}

Convergence analyze_convergence(Function& entry, TargetMachine& machine) {
  Convergence convergence;
  Blocks leading = leading_to_operations(entry);
  if (leading.empty()) return convergence;
  convergence.leading.insert_range(leading);
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  analyses.registerPass([] { return CycleAnalysis(); });
  analyses.registerPass([] { return UniformityInfoAnalysis(); });
  analyses.registerPass([&] { return machine.getTargetIRAnalysis(); });
  UniformityInfo& uniformity = analyses.getResult<UniformityInfoAnalysis>(entry);
  const DominatorTree& dominators = analyses.getResult<DominatorTreeAnalysis>(entry);
  LoopInfo loops(dominators);

  std::vector<BasicBlock*> splits;
  std::vector<std::pair<Use*, BasicBlock*>> ways_out;
  for (BasicBlock& block : entry) {
    auto* branch = dyn_cast<BranchInst>(block.getTerminator());
    if (!branch || branch->isUnconditional() || !leading.contains(&block)) continue;
    auto stays = count_if(successors(&block), [&](BasicBlock* next) { return leading.contains(next); });
    bool disagree = uniformity.hasDivergentTerminator(block);
    if (stays == 2 && disagree) splits.push_back(&block);
    if (stays != 1) continue;
    convergence.lanes_leave |= disagree;
    if (ends_loop(block, loops, dominators)) continue;
    for (Use& target : drop_begin(branch->operands()))
      if (!leading.contains(cast<BasicBlock>(target))) ways_out.emplace_back(&target, cast<BasicBlock>(target));
  }

  // With the ways out closed for the moment, a split's post-dominator is where its lanes meet again.
  for (auto [edge, target] : ways_out) edge->set(edge->getUser()->getOperand(3 - edge->getOperandNo()));
  PostDominatorTree meetings(entry);
  for (BasicBlock* split : splits) convergence.divergent.insert_range(blocks_apart(*split, meetings, loops));
  for (auto [edge, target] : ways_out) edge->set(target);
  // Every lane that has not left comes to a barrier, even where LLVM cannot tell that they agree on the way there.
  for (BasicBlock& block : entry)
    if (has_barrier(&block))
      for (const DomTreeNode* node = dominators[&block]; node; node = sole_way_in(*node))
        convergence.divergent.erase(node->getBlock());
  return convergence;
}

}  // namespace treadle::compiler::cuda
