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

// What may perform a subgroup operation when it is called.
class Operations {
 public:
  explicit Operations(Module& module) {
    for (Function& function : module)
      if (is_subgroup_operation(function)) functions_.insert(&function);
    for (size_t i = 0; i < functions_.size(); ++i) {
      for (User* user : functions_[i]->users())
        if (auto* call = dyn_cast<CallInst>(user)) functions_.insert(call->getFunction());
      if (!functions_[i]->hasAddressTaken() || std::exchange(by_pointer_, true)) continue;
      for (Function& function : module)
        if (any_of(instructions(function), [&](Instruction& call) { return has(call); })) functions_.insert(&function);
    }
  }

  ArrayRef<Function*> functions() const { return functions_.getArrayRef(); }

  bool has(const Instruction& instruction) const {
    const auto* call = dyn_cast<CallInst>(&instruction);
    return call && (call->isIndirectCall() ? by_pointer_ : functions_.contains(call->getCalledFunction()));
  }

 private:
  SetVector<Function*> functions_;
  bool by_pointer_ = false;
};

// Clang lays blocks out as they are written: a loop's body comes before its latch, or before its condition's way out.
bool is_laid_out_inside(const BasicBlock& block, const Loop& loop) {
  return any_of(make_range(std::next(block.getIterator()), block.getParent()->end()), [&](const BasicBlock& later) {
    return loop.contains(&later) || is_contained(successors(loop.getHeader()), &later);
  });
}

bool is_written_inside(const Instruction& call, const Loop& loop) {
  if (const MDNode* marks = call.getMetadata(enclosing_loops))
    return is_contained(marks->operands(), loop.getHeader()->getTerminator()->getMetadata(loop_mark));
  Loop::LocRange range = loop.getLocRange();
  if (!range || !call.getDebugLoc()) return false;
  auto position = [](const DebugLoc& location) { return std::pair(location.getLine(), location.getCol()); };
  // All that one macro expands to has one position.
  if (position(range.getStart()) == position(call.getDebugLoc())) return is_laid_out_inside(*call.getParent(), loop);
  return position(range.getStart()) < position(call.getDebugLoc()) &&
         position(call.getDebugLoc()) <= position(range.getEnd());
}

void anchor_in(Function& function, const Operations& operations) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  SmallVector<Loop*, 4> outermost_first = loops.getLoopsInPreorder();
  std::vector<std::pair<Instruction*, BasicBlock*>> anchors;
  for (Instruction& call : instructions(function)) {
    if (!operations.has(call)) continue;
    for (Loop* loop : reverse(outermost_first))
      if (!loop->contains(&call) && dominators.dominates(loop->getHeader(), call.getParent()) &&
          loop->getHeader()->phis().empty() && is_written_inside(call, *loop))
        anchors.emplace_back(&call, loop->getHeader());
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
  const Operations operations(module);
  for (Function* function : operations.functions())
    if (!function->isDeclaration()) anchor_in(*function, operations);
}

}  // namespace treadle::compiler
