#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>

#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/targets/cpu/passes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// Moves the code from `claim` to the kernel's return into a function, and leaves a check that always fails.
void outline_report(Instruction& claim) {
  Function& kernel = *claim.getFunction();
  BasicBlock* start = claim.getParent()->splitBasicBlock(&claim);
  SmallVector<BasicBlock*> blocks;
  DominatorTree(kernel).getDescendants(start, blocks);
  Function* report = CodeExtractor(blocks).extractCodeRegion(CodeExtractorAnalysisCache(kernel));
  report->setName("report");
  report->setAttributes({});
  report->addFnAttr(Attribute::Cold);
  report->addFnAttr(Attribute::NoUnwind);

  auto* call = cast<CallInst>(report->user_back());
  IRBuilder<> builder(call);
  SmallVector<Value*> arguments{builder.getFalse(), report};
  append_range(arguments, call->args());
  call_op(builder, Op::check, arguments);
  call->eraseFromParent();
}

bool can_run_early(const Instruction& instruction) {
  return is_argument(instruction) || isSafeToSpeculativelyExecute(&instruction);
}

bool is_failed_check(const Instruction& instruction) {
  return op_of(instruction) == Op::check &&
         instruction.getOperand(0) == ConstantInt::getFalse(instruction.getContext());
}

// The instructions from `block` up to a failed check, if the way there is straight and all of them can run early.
SmallVector<Instruction*> way_to_failure(BasicBlock* block) {
  SmallVector<Instruction*> way;
  for (SmallPtrSet<BasicBlock*, 4> seen; block && seen.insert(block).second; block = block->getSingleSuccessor())
    for (Instruction& instruction : *block) {
      way.push_back(&instruction);
      if (is_failed_check(instruction)) return way;
      if (!isa<PHINode>(instruction) && !instruction.isTerminator() && !can_run_early(instruction)) return {};
    }
  return {};
}

// Copies the way that one side of `branch` takes in front of it, and makes the check depend on its condition.
bool fold(BranchInst& branch, unsigned failing) {
  const SmallVector<Instruction*> way = way_to_failure(branch.getSuccessor(failing));
  if (way.empty()) return false;
  IRBuilder<> builder(&branch);
  Value* ok = failing == 0 ? builder.CreateNot(branch.getCondition()) : branch.getCondition();
  DenseMap<Value*, Value*> copies;
  BasicBlock* previous = branch.getParent();
  for (Instruction* instruction : way) {
    if (instruction->isTerminator()) {
      previous = instruction->getParent();
    } else if (auto* phi = dyn_cast<PHINode>(instruction)) {
      Value* incoming = phi->getIncomingValueForBlock(previous);
      copies[phi] = copies.lookup_or(incoming, incoming);
    } else {
      Instruction* copy = builder.Insert(instruction->clone());
      for (Use& operand : copy->operands()) operand = copies.lookup_or(operand.get(), operand.get());
      copies[instruction] = copy;
    }
  }
  cast<Instruction>(copies[way.back()])->setOperand(0, ok);
  branch.getSuccessor(failing)->removePredecessor(branch.getParent(), /*KeepOneInputPHIs=*/true);
  builder.CreateBr(branch.getSuccessor(1 - failing));
  branch.eraseFromParent();
  return true;
}

}  // namespace

void fold_checks(Function& function) {
  SmallVector<Instruction*> claims;
  for (Instruction& instruction : instructions(function))
    if (auto* claim = dyn_cast<AtomicCmpXchgInst>(&instruction))
      if (locate(claim->getPointerOperand()).root == function.getArg(bounds::claim_parameter)) claims.push_back(claim);
  if (claims.empty()) return;
  for (Instruction* claim : claims) outline_report(*claim);

  for (BasicBlock& block : function)
    if (auto* branch = dyn_cast<BranchInst>(block.getTerminator()); branch && branch->isConditional())
      if (!fold(*branch, 1)) fold(*branch, 0);
  EliminateUnreachableBlocks(function);
  for (BasicBlock& block : make_early_inc_range(function)) MergeBlockIntoPredecessor(&block);
}

}  // namespace treadle::compiler::cpu
