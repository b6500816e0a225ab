// Under a shader's bounds rule a bad access does not end its thread, so no check can move ahead of it. A counted loop
// gets a second copy instead, without guards, for the threads whose first and last indices are in range.
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "compiler/passes/loop_analyses.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// A branch that goes its likely way in every iteration if `holds`, which is computed before the loop.
struct Guard {
  BranchInst* branch;
  bool likely;
  Value* holds;
};

class Prover {
 public:
  Prover(Loop& loop, ScalarEvolution& evolution, const SCEV* last_iteration)
      : loop_(loop),
        evolution_(evolution),
        expander_(evolution, "range"),
        builder_(loop.getLoopPreheader()->getTerminator()),
        last_iteration_(last_iteration) {}

  // What shows that `condition` is `wanted` in every iteration, or null.
  Value* prove(Value* condition, bool wanted) {
    using namespace PatternMatch;
    if (loop_.isLoopInvariant(condition)) return wanted ? condition : builder_.CreateNot(condition);
    Value *a = nullptr, *b = nullptr;
    if (match(condition, m_Not(m_Value(a)))) return prove(a, !wanted);
    bool is_and = match(condition, m_LogicalAnd(m_Value(a), m_Value(b)));
    if (is_and || match(condition, m_LogicalOr(m_Value(a), m_Value(b)))) {
      a = prove(a, wanted), b = prove(b, wanted);
      if (is_and == wanted) return a && b ? builder_.CreateLogicalAnd(a, b) : nullptr;
      return a && b ? builder_.CreateLogicalOr(a, b) : a ? a : b;
    }
    auto* test = dyn_cast<ICmpInst>(condition);
    if (!test || !test->isUnsigned() || !test->getOperand(0)->getType()->isIntegerTy(32)) return nullptr;
    CmpInst::Predicate relation = wanted ? test->getPredicate() : test->getInversePredicate();
    const SCEV *index = evolution_.getSCEV(test->getOperand(0)), *limit = evolution_.getSCEV(test->getOperand(1));
    if (ICmpInst::isGT(relation) || ICmpInst::isGE(relation)) {
      std::swap(index, limit);
      relation = CmpInst::getSwappedPredicate(relation);
    }
    const auto* steps = dyn_cast<SCEVAddRecExpr>(index);
    if (!steps || steps->getLoop() != &loop_ || !steps->isAffine()) return nullptr;
    const SCEV *start = steps->getStart(), *step = steps->getStepRecurrence(evolution_);
    if (!all_of(std::array{start, step, limit, last_iteration_}, [&](const SCEV* part) { return is_known(part); }))
      return nullptr;
    // In 64 bits nothing wraps, and an index that falls below zero is huge.
    Value *first = wide(start, false), *end = wide(limit, false);
    Value* last = builder_.CreateAdd(first, builder_.CreateMul(wide(step, true), wide(last_iteration_, false)));
    return builder_.CreateAnd(builder_.CreateICmp(relation, first, end), builder_.CreateICmp(relation, last, end));
  }

 private:
  bool is_known(const SCEV* value) {
    return evolution_.isLoopInvariant(value, &loop_) && expander_.isSafeToExpandAt(value, &*builder_.GetInsertPoint());
  }

  Value* wide(const SCEV* value, bool is_signed) {
    return builder_.CreateIntCast(expander_.expandCodeFor(value, nullptr, builder_.GetInsertPoint()),
                                  builder_.getInt64Ty(), is_signed);
  }

  Loop& loop_;
  ScalarEvolution& evolution_;
  SCEVExpander expander_;
  IRBuilder<> builder_;
  const SCEV* last_iteration_;
};

std::vector<Guard> find_guards(Loop& loop, ScalarEvolution& evolution) {
  // Threads that take different copies would not meet at a barrier or in a subgroup operation.
  auto cooperates = [](Instruction& instruction) {
    return isa<CallInst>(instruction) && cast<CallInst>(instruction).isConvergent();
  };
  if (!loop.isInnermost() || any_of(loop.blocks(), [&](BasicBlock* block) { return any_of(*block, cooperates); }))
    return {};
  const SCEV* last_iteration = evolution.getSymbolicMaxBackedgeTakenCount(&loop);
  if (isa<SCEVCouldNotCompute>(last_iteration) || !last_iteration->getType()->isIntegerTy(32)) return {};
  Prover prover(loop, evolution, last_iteration);
  std::vector<Guard> guards;
  for (BasicBlock* block : loop.blocks()) {
    auto* branch = cast<BranchInst>(block->getTerminator());
    uint64_t taken = 0, passed = 0;
    if (!branch->isConditional() || loop.isLoopExiting(block) || !extractBranchWeights(*branch, taken, passed))
      continue;
    if (Value* holds = prover.prove(branch->getCondition(), taken > passed))
      guards.push_back({branch, taken > passed, holds});
  }
  return guards;
}

void add_unguarded_copy(Loop& loop, const std::vector<Guard>& guards, LoopInfo& loops, DominatorTree& dominators) {
  BasicBlock* choice = loop.getLoopPreheader();
  BasicBlock* guarded = SplitBlock(choice, choice->getTerminator(), &dominators, &loops);
  SmallVector<BasicBlock*> exits, copied;
  loop.getUniqueExitBlocks(exits);
  ValueToValueMapTy copies;
  Loop* copy = cloneLoopWithPreheader(guarded, choice, &loop, copies, ".unguarded", &loops, &dominators, copied);
  remapInstructionsInBlocks(copied, copies);
  for (BasicBlock* exit : exits)
    for (PHINode& phi : exit->phis())
      for (unsigned i = 0, count = phi.getNumIncomingValues(); i < count; ++i) {
        Value* value = copies.lookup(phi.getIncomingValue(i));
        phi.addIncoming(value ? value : phi.getIncomingValue(i), cast<BasicBlock>(copies[phi.getIncomingBlock(i)]));
      }

  choice->getTerminator()->eraseFromParent();
  IRBuilder<> builder(choice);
  Value* all_hold = builder.getTrue();
  for (const Guard& guard : guards) {
    all_hold = builder.CreateAnd(builder.CreateFreeze(guard.holds), all_hold);
    cast<BranchInst>(copies[guard.branch])->setCondition(builder.getInt1(guard.likely));
  }
  builder.CreateCondBr(all_hold, copy->getLoopPreheader(), guarded);
  dominators.recalculate(*choice->getParent());
}

}  // namespace

void hoist_guards(Function& function) {
  run_llvm(function, "lcssa");
  LoopAnalyses analyses(function);
  for (Loop* loop : analyses.loops.getLoopsInPreorder()) {
    ScalarEvolution evolution = analyses.evolution();
    if (std::vector<Guard> guards = find_guards(*loop, evolution); !guards.empty())
      add_unguarded_copy(*loop, guards, analyses.loops, analyses.dominators);
  }
  run_llvm(function, "simplifycfg,early-cse,instcombine<no-verify-fixpoint>,adce");
  normalize(function);
}

}  // namespace treadle::compiler
