// In `if (a) { if (b) break; } sum();` the lanes that skipped the inner branch cannot know which of the others will
// come to the sum. So all go through one block in front of it, where they vote, and only then does each go its way.
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/targets/cuda/lane_flow.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

namespace {

// With no value in a register from one block to the next, edges can be moved freely.
void spill_values(Function& entry) {
  std::vector<Instruction*> values;
  std::vector<PHINode*> phis;
  for (Instruction& instruction : instructions(entry)) {
    auto is_far = [&](User* user) {
      return isa<PHINode>(user) || cast<Instruction>(user)->getParent() != instruction.getParent();
    };
    if (!instruction.getParent()->isEntryBlock() && any_of(instruction.users(), is_far)) values.push_back(&instruction);
    if (auto* phi = dyn_cast<PHINode>(&instruction)) phis.push_back(phi);
  }
  for (Instruction* value : values) DemoteRegToStack(*value);
  for (PHINode* phi : phis) DemotePHIToStack(phi);
}

// Leads the detours, and the edges into `block`, to one new block. A chain of tests there sends each lane on.
void gather_before(BasicBlock& block, SmallVector<Use*> edges, Convergence& convergence) {
  Function& entry = *block.getParent();
  auto add_block = [&] {
    BasicBlock* added = BasicBlock::Create(entry.getContext(), "gather", &entry, &block);
    convergence.leading.insert(added);
    convergence.divergent.insert(added);
    return added;
  };
  IRBuilder<> builder(&entry.getEntryBlock(), entry.getEntryBlock().begin());
  Value* way = builder.CreateAlloca(builder.getInt32Ty());
  append_range(edges, make_pointer_range(block.uses()));

  BasicBlock* test = add_block();
  SmallVector<BasicBlock*> targets{&block};
  for (Use* edge : edges) {
    auto* target = cast<BasicBlock>(edge->get());
    if (!is_contained(targets, target)) targets.push_back(target);
    builder.SetInsertPoint(add_block());
    builder.CreateStore(builder.getInt32(find(targets, target) - targets.begin()), way);
    builder.CreateBr(test);
    edge->set(builder.GetInsertBlock());
  }
  for (auto [number, target] : enumerate(drop_end(targets))) {
    builder.SetInsertPoint(test);
    test = add_block();
    Value* chosen = builder.CreateLoad(builder.getInt32Ty(), way);
    builder.CreateCondBr(builder.CreateICmpEQ(chosen, builder.getInt32(number)), target, test);
  }
  BranchInst::Create(targets.back(), test);
}

// A block whose lanes an operation depends on, and the detours round it. Null when no such block has any.
std::pair<BasicBlock*, SmallVector<Use*>> find_missed(Function& entry, Convergence& convergence) {
  const LaneFlow flow(entry, convergence);
  SetVector<BasicBlock*> needed;
  for (Instruction& instruction : instructions(entry))
    if (is_subgroup_operation(instruction)) needed.insert(instruction.getParent());
  for (size_t i = 0; i < needed.size(); ++i) {
    BasicBlock& block = *needed[i];
    if (!convergence.divergent.contains(&block)) continue;
    needed.insert(&flow.source(block));
    if (const Loop* loop = flow.loop_from(block)) {
      needed.insert(loop->getLoopLatch());
    } else if (!flow.is_arm(block)) {
      auto [detours, dead_end] = flow.misses(block);
      convergence.lanes_leave |= dead_end;
      if (!detours.empty()) return {&block, detours};
    }
  }
  return {};
}

}  // namespace

void gather_lanes(Function& entry, Convergence& convergence) {
  for (bool first = true;; first = false) {
    auto [block, detours] = find_missed(entry, convergence);
    if (!block) return;
    if (first) spill_values(entry);
    gather_before(*block, std::move(detours), convergence);
  }
}

}  // namespace treadle::compiler::cuda
