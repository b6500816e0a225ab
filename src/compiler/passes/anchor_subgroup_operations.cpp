// In `while (c) { if (x) { sum(); break; } }` the call is written inside the loop but lies on no cycle, so any compiler
// may run it once, after the loop, with every lane. A branch back to the loop that is never taken puts it on a cycle.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/loop_marks.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// The subgroup builtins and every function that can reach one.
SetVector<Function*> subgroup_functions(Module& module) {
  SetVector<Function*> found;
  for (Function& function : module)
    if (is_subgroup_operation(function)) found.insert(&function);
  for (size_t i = 0; i < found.size(); ++i)
    for (User* user : found[i]->users())
      if (auto* call = dyn_cast<CallInst>(user)) found.insert(call->getFunction());
  return found;
}

bool is_written_inside(const Instruction& call, const Loop& loop) {
  if (const MDNode* marks = call.getMetadata(enclosing_loops))
    return is_contained(marks->operands(), loop.getHeader()->getTerminator()->getMetadata(loop_mark));
  Loop::LocRange range = loop.getLocRange();
  if (!range || !call.getDebugLoc()) return false;
  auto position = [](const DebugLoc& location) { return std::pair(location.getLine(), location.getCol()); };
  return position(range.getStart()) < position(call.getDebugLoc()) &&
         position(call.getDebugLoc()) <= position(range.getEnd());
}

void anchor_in(Function& function, const SetVector<Function*>& callees) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  SmallVector<Loop*, 4> outermost_first = loops.getLoopsInPreorder();
  std::vector<std::pair<Instruction*, BasicBlock*>> anchors;
  for (Instruction& instruction : instructions(function)) {
    auto* call = dyn_cast<CallInst>(&instruction);
    if (!call || !callees.contains(call->getCalledFunction())) continue;
    for (Loop* loop : reverse(outermost_first))
      if (!loop->contains(call) && dominators.dominates(loop->getHeader(), call->getParent()) &&
          loop->getHeader()->phis().empty() && is_written_inside(*call, *loop))
        anchors.emplace_back(call, loop->getHeader());
  }
  for (auto [call, header] : anchors) {
    BasicBlock* rest = call->getParent()->splitBasicBlock(call->getNextNode());
    call->getParent()->getTerminator()->eraseFromParent();
    IRBuilder<> builder(call->getParent());
    builder.CreateCondBr(call_builtin(builder, Builtin::never, builder.getInt1Ty()), header, rest);
  }
}

}  // namespace

void anchor_subgroup_operations(Module& module) {
  SetVector<Function*> functions = subgroup_functions(module);
  for (Function* function : functions)
    if (!function->isDeclaration()) anchor_in(*function, functions);
}

}  // namespace treadle::compiler
