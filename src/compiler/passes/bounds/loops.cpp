// Moves checks out of counted loops.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include <algorithm>

#include "compiler/passes/bounds/bounds.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

bool divides_by_variable(const SCEV* expression) {
  return SCEVExprContains(expression, [](const SCEV* part) {
    const auto* quotient = dyn_cast<SCEVUDivExpr>(part);
    return quotient && !isa<SCEVConstant>(quotient->getRHS());
  });
}

/// The first value and the step of an index that moves evenly through `loop`, or not at all.
std::optional<std::pair<const SCEV*, const SCEV*>> progression(Value* index, const Loop& loop,
                                                               ScalarEvolution& evolution) {
  const SCEV* expression = evolution.getSCEV(index);
  if (evolution.isLoopInvariant(expression, &loop)) return {{expression, evolution.getZero(index->getType())}};
  const auto* recurrence = dyn_cast<SCEVAddRecExpr>(expression);
  if (!recurrence || recurrence->getLoop() != &loop || !recurrence->isAffine()) return std::nullopt;
  return {{recurrence->getStart(), recurrence->getStepRecurrence(evolution)}};
}

/// Whether the first or the last iteration's index is outside the window, or the last cannot be computed in 64 bits.
Value* may_fail(IRBuilderBase& builder, const Check& check, Value* step, Value* last_iteration) {
  auto [first, length] = window_of(builder, check);
  Value* start = builder.CreateSub(wide_index(builder, check.position), builder.getInt64(first));
  Value* wide_step = builder.CreateSExt(step, builder.getInt64Ty());
  Value* end = builder.CreateAdd(start, builder.CreateMul(wide_step, last_iteration));
  // An unsigned and a signed 32-bit factor give a product below 2^63. The optimiser drops this test where both are.
  Value* factors = builder.CreateOr(last_iteration, builder.CreateAdd(wide_step, builder.getInt64(uint64_t{1} << 31)));
  return builder.CreateOr({builder.CreateICmpUGE(start, length), builder.CreateICmpUGE(end, length),
                           builder.CreateICmpUGT(factors, builder.getInt64(UINT32_MAX))});
}

}  // namespace

void add_loop_hint(Instruction& back_edge, StringRef hint) {
  LLVMContext& context = back_edge.getContext();
  MDNode *old = back_edge.getMetadata(LLVMContext::MD_loop),
         *added = MDNode::get(context, MDString::get(context, hint));
  back_edge.setMetadata(LLVMContext::MD_loop, makePostTransformationMetadata(context, old, {}, added));
}

bool runs_every_iteration(const BasicBlock* block, const Loop& loop, const DominatorTree& dominators) {
  const BasicBlock* latch = loop.getLoopLatch();
  return loop.getExitingBlock() == latch && dominators.dominates(block, latch);
}

std::vector<LoopChecks> take_loop_checks(Checks& checks, const Analyses& analyses) {
  ScalarEvolution& evolution = analyses.evolution;
  SCEVExpander expander(evolution, "bounds", /*PreserveLCSSA=*/false);
  std::vector<LoopChecks> taken;
  std::erase_if(checks, [&](Check check) {
    const Loop* loop = analyses.loops.getLoopFor(check.access->getParent());
    if (!loop || !runs_every_iteration(check.access->getParent(), *loop, analyses.dominators)) return false;
    Instruction* at = loop->getLoopPreheader()->getTerminator();
    auto is_cheap = [&](const SCEV* expression) {
      return !isa<SCEVCouldNotCompute>(expression) && !divides_by_variable(expression) &&
             evolution.getTypeSizeInBits(expression->getType()) <= 64 && expander.isSafeToExpandAt(expression, at);
    };
    auto expand = [&](const SCEV* expression) { return expander.expandCodeFor(expression, nullptr, at); };
    const SCEV* repeats = evolution.getBackedgeTakenCount(loop);
    auto moves = progression(check.position.index, *loop, evolution);
    if (!moves || !is_cheap(repeats) || !is_cheap(moves->first) || !is_cheap(moves->second)) return false;

    auto group = std::ranges::find(taken, at, &LoopChecks::at);
    if (group == taken.end()) {
      Value* last_iteration = expand(evolution.getNoopOrZeroExtend(repeats, Type::getInt64Ty(at->getContext())));
      group = taken.insert(group, LoopChecks{at, last_iteration});
    }
    if (!join_family(group->checks, check)) {
      check.position.index = expand(moves->first);
      group->checks.push_back(check);
      group->steps[check.family] = expand(moves->second);
    }
    return true;
  });
  return taken;
}

// The two ends of each index's path decide nearly always. A thread left in doubt walks through the indices alone,
// which finds the first bad one; if indices only wrapped round, it finds none and goes on to the loop.
void guard_loop(const LoopChecks& loop, Reporter& reporter) {
  IRBuilder<> builder(loop.at);
  SmallVector<Value*> doubts;
  for (const Check& envelope : envelopes(loop.checks))
    doubts.push_back(may_fail(builder, envelope, loop.steps.lookup(envelope.family), loop.last_iteration));
  MDNode* unlikely = MDBuilder(builder.getContext()).createUnlikelyBranchWeights();
  Instruction* latch = SplitBlockAndInsertIfThen(builder.CreateOr(doubts), loop.at, /*Unreachable=*/false, unlikely);
  BasicBlock *walk = latch->getParent(), *before = walk->getSinglePredecessor(), *after = loop.at->getParent();

  builder.SetInsertPoint(latch);
  PHINode* iteration = builder.CreatePHI(builder.getInt64Ty(), 2);
  Checks checks = loop.checks;
  for (Check& check : checks) {
    Value* step = loop.steps.lookup(check.family);
    Value* moved = builder.CreateMul(builder.CreateTrunc(iteration, step->getType()), step);
    check.position.index = builder.CreateAdd(check.position.index, moved);
  }
  reporter.guard(checks, *latch);

  builder.SetInsertPoint(latch);
  iteration->addIncoming(builder.getInt64(0), before);
  iteration->addIncoming(builder.CreateAdd(iteration, builder.getInt64(1)), latch->getParent());
  BranchInst* again = builder.CreateCondBr(builder.CreateICmpEQ(iteration, loop.last_iteration), after, walk);
  add_loop_hint(*again, "llvm.loop.unroll.disable");
  latch->eraseFromParent();
}

}  // namespace treadle::compiler::bounds
