#include "compiler/targets/cpu/schedule.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;

Schedule::Schedule(Function& function) {
  EliminateUnreachableBlocks(function);
  run_llvm(function, "loop-simplify,lcssa");
  const DominatorTree dominators(function);
  loops_.analyze(dominators);

  // The dominator tree, with what follows a loop hung from its preheader. Children are listed last first.
  DenseMap<BasicBlock*, SmallVector<BasicBlock*, 2>> children;
  for (BasicBlock* block : post_order(&function)) {
    if (block->isEntryBlock()) continue;
    BasicBlock* parent = dominators.getNode(block)->getIDom()->getBlock();
    for (Loop* loop = loops_.getLoopFor(parent); loop && !loop->contains(block); loop = loop->getParentLoop())
      parent = loop->getLoopPreheader();
    children[parent].push_back(block);
  }
  for (std::vector<Step> stack{{.block = &function.getEntryBlock()}}; !stack.empty();) {
    const auto position = static_cast<unsigned>(steps_.size());
    steps_.push_back(stack.back());
    stack.pop_back();
    positions_[steps_.back().block] = position;
    for (BasicBlock* child : children[steps_.back().block]) stack.push_back({.block = child, .parent = position});
  }

  for (Step& step : steps_) {
    for (BasicBlock* successor : successors(step.block))
      if (!is_contained(step.targets, positions_[successor])) step.targets.push_back(positions_[successor]);
    if (step.targets.empty()) step.targets.push_back(steps_.size());
  }
  steps_.emplace_back();
}

// Goes to the first of the blocks that are wanted, and leaves the others waiting.
bool Schedule::advance(std::set<unsigned> wanted) {
  std::set<unsigned>& waiting = steps_[wanted.extract(wanted.begin()).value()].waiting;
  for (const unsigned position : wanted) steps_[position].deferred = true;
  const size_t before = waiting.size();
  waiting.merge(wanted);
  return waiting.size() != before;
}

bool Schedule::route(function_ref<bool(const Value&)> is_uniform) {
  bool changed = false;
  for (Step& step : drop_end(steps_)) {
    step.divergent =
        step.targets.size() == 2 && !is_uniform(*cast<BranchInst>(step.block->getTerminator())->getCondition());
    // A block that turns out to have no thread is jumped over.
    if (!step.waiting.empty()) changed |= advance(step.waiting);
    for (const unsigned target : step.targets) {
      if (step.waiting.contains(target)) changed |= !std::exchange(steps_[target].merges, true);
      std::set<unsigned> wanted = step.waiting;
      wanted.insert(target);
      if (step.divergent) wanted.insert(step.targets.begin(), step.targets.end());
      changed |= advance(std::move(wanted));
    }
  }
  return changed;
}

}  // namespace treadle::compiler::cpu
