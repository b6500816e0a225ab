// In CUDA, lanes that share a mask meet even when they call from different branches. Here only those at one call do.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/frontend/dialects/dialects.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler::dialects {

using namespace llvm;

namespace {

using Blocks = SmallPtrSet<const BasicBlock*, 16>;

std::vector<CallInst*> find_questions(Function& function) {
  std::vector<CallInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallInst>(&instruction);
        call && call->getCalledOperand()->getName() == "treadle_parted_lanes")
      calls.push_back(call);
  return calls;
}

// The blocks on the ways from `start` that pass neither `join` nor `stop`.
Blocks reached(const BasicBlock* start, const BasicBlock* join, const BasicBlock* stop = nullptr) {
  Blocks blocks;
  for (std::vector pending{start}; !pending.empty();) {
    const BasicBlock* block = pending.back();
    pending.pop_back();
    if (block != join && block != stop && blocks.insert(block).second) append_range(pending, successors(block));
  }
  return blocks;
}

// The calls that only one arm of `branch` reaches before the arms join, if the other arm reaches any. A loop's next
// turn is another matter for the calls inside it, but lanes that go round may yet come to a call after it.
std::vector<CallInst*> parted_by(const BranchInst& branch, const BasicBlock* join, const Loop* loop,
                                 ArrayRef<CallInst*> calls) {
  std::vector<CallInst*> parted;
  for (unsigned arm : {0, 1}) {
    const BasicBlock* other = branch.getSuccessor(1 - arm);
    Blocks own = reached(branch.getSuccessor(arm), join, branch.getParent());
    Blocks this_turn = reached(other, join, branch.getParent()), ever = reached(other, join);
    if (none_of(calls, [&](CallInst* call) { return this_turn.contains(call->getParent()); })) continue;
    copy_if(calls, std::back_inserter(parted), [&](CallInst* call) {
      const BasicBlock* block = call->getParent();
      return own.contains(block) && !(loop && loop->contains(block) ? this_turn : ever).contains(block);
    });
  }
  return parted;
}

// Makes a variable that holds, after `branch`, the lanes that went the other way.
Value* note_other_lanes(BranchInst& branch) {
  BasicBlock& entry = branch.getFunction()->getEntryBlock();
  IRBuilder<> builder(&entry, entry.begin());
  Value* variable = builder.CreateAlloca(builder.getInt64Ty());
  builder.CreateStore(builder.getInt64(0), variable);
  builder.SetInsertPoint(&branch);
  Value* condition = branch.getCondition();
  Value* first = call_builtin(builder, Builtin::ballot, builder.getInt64Ty(), condition);
  Value* second = call_builtin(builder, Builtin::ballot, builder.getInt64Ty(), builder.CreateNot(condition));
  builder.CreateStore(builder.CreateSelect(condition, second, first), variable);
  return variable;
}

}  // namespace

void find_parted_lanes(Function& function) {
  DenseMap<CallInst*, SmallVector<Value*>> variables;
  if (find_questions(function).size() > 1) run_llvm(function, "lower-switch");
  std::vector<CallInst*> calls = find_questions(function);
  if (calls.size() > 1) {
    PostDominatorTree joins(function);
    LoopInfo loops{DominatorTree(function)};
    for (BasicBlock& block : function) {
      auto* branch = dyn_cast<BranchInst>(block.getTerminator());
      if (!branch || branch->isUnconditional() || isa<Constant>(branch->getCondition())) continue;
      std::vector<CallInst*> parted =
          parted_by(*branch, joins[&block]->getIDom()->getBlock(), loops.getLoopFor(&block), calls);
      Value* variable = parted.empty() ? nullptr : note_other_lanes(*branch);
      for (CallInst* call : parted) variables[call].push_back(variable);
    }
  }
  for (CallInst* call : calls) {
    IRBuilder<> builder(call);
    Value* lanes = builder.getInt64(0);
    for (Value* variable : variables.lookup(call))
      lanes = builder.CreateOr(lanes, builder.CreateLoad(builder.getInt64Ty(), variable));
    replace(*call, lanes);
  }
}

}  // namespace treadle::compiler::dialects
