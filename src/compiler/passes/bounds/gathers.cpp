// A GPU overlaps the loads of successive iterations, unless a branch comes between them. So a counted loop that only
// reads takes a good element in place of a bad one, remembers the first such index, and reports it when the loop is
// over.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/bounds/bounds.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

/// Whether going on after a bad load can neither be seen nor last longer than the loop would have.
bool may_run_on(const Loop& loop, ScalarEvolution& evolution) {
  auto has_effect = [](const BasicBlock* block) {
    return any_of(*block, [](const Instruction& instruction) { return instruction.mayHaveSideEffects(); });
  };
  return loop.isInnermost() && none_of(loop.blocks(), has_effect) &&
         evolution.hasLoopInvariantBackedgeTakenCount(&loop);
}

/// Adds to `steps`, operands first, what the loop computes `value` by. Fails if that depends on a branch in the loop.
bool find_steps(Value* value, const Loop& loop, SetVector<Instruction*>& steps) {
  auto* step = dyn_cast<Instruction>(value);
  if (!step || !loop.contains(step) || steps.contains(step)) return true;
  if (isa<PHINode>(step)) return step->getParent() == loop.getHeader();
  if (!all_of(step->operands(), [&](Value* operand) { return find_steps(operand, loop, steps); })) return false;
  steps.insert(step);
  return true;
}

bool add(Gathers& gathers, const Check& check, const Loop& loop, const DominatorTree& dominators) {
  if (!runs_every_iteration(check.access->getParent(), loop, dominators)) return false;
  auto family = find_if(gathers.families, [&](Gathers::Family& known) { return join_family(known.checks, check); });
  if (family == gathers.families.end()) family = gathers.families.insert(family, {{check}});
  // Any index that takes this one's place must be as well aligned.
  const Position& position = family->checks.back().position;
  return isAligned(getLoadStoreAlignment(check.access), position.scale) &&
         find_steps(position.index, loop, family->steps);
}

/// Where a family has no good index at all, the first iteration fails: this makes its checks in the loop's place.
void guard_if_empty(const Gathers& gathers, Value* empty, Reporter& reporter) {
  BasicBlock* before = *find_if(predecessors(gathers.header), [&](BasicBlock* from) { return from != gathers.latch; });
  DenseMap<Value*, Value*> firsts;
  for (PHINode& phi : gathers.header->phis()) firsts[&phi] = phi.getIncomingValueForBlock(before);
  MDNode* unlikely = MDBuilder(empty->getContext()).createUnlikelyBranchWeights();
  Instruction* end = SplitBlockAndInsertIfThen(empty, before->getTerminator(), /*Unreachable=*/false, unlikely);
  for (auto [checks, steps] : gathers.families) {
    for (Instruction* step : steps) {
      Instruction* copy = step->clone();
      for (Use& operand : copy->operands()) operand = firsts.lookup_or(operand, operand.get());
      copy->insertBefore(end->getIterator());
      firsts[step] = copy;
    }
    for (Check& check : checks) check.position.index = firsts.lookup_or(check.position.index, check.position.index);
    reporter.guard(checks, *end);
  }
}

void report_after_loop(const Gathers& gathers, Reporter& reporter) {
  auto carried = [&](Type* type) {
    PHINode* phi = PHINode::Create(type, 2, "", gathers.header->begin());
    for (BasicBlock* from : predecessors(gathers.header)) phi->addIncoming(Constant::getNullValue(type), from);
    return phi;
  };
  PHINode* failed_earlier = carried(Type::getInt1Ty(gathers.header->getContext()));
  Value* failed = failed_earlier;
  Checks latest;
  for (const auto& [checks, steps] : gathers.families) {
    IRBuilder<> builder(checks.front().access);
    // Each family's latest index is kept until one fails, since those after that may come from a wrong element.
    PHINode* earlier = carried(checks.front().position.index->getType());
    Value* index = builder.CreateSelect(failed, earlier, checks.front().position.index);
    earlier->setIncomingValueForBlock(gathers.latch, index);
    for (const Check& check : checks) latest.emplace_back(check).position.index = index;
    failed = builder.CreateOr(failed, any_fails(builder, checks));
  }
  failed_earlier->setIncomingValueForBlock(gathers.latch, failed);
  reporter.guard(latest, *gathers.exit->getFirstInsertionPt());
}

/// Keeps the family's loads inside `window`, which is not empty.
void clamp(const Checks& family, Window window, IRBuilderBase& prologue) {
  IRBuilder<> builder(family.front().access);
  Position position = family.front().position;
  Type* type = position.index->getType();
  Value* first = builder.CreateTrunc(builder.getInt64(window.first), type);
  Value* last = prologue.CreateTrunc(prologue.CreateSub(window.length, prologue.getInt64(1)), type);
  Value* inside = builder.CreateBinaryIntrinsic(Intrinsic::umin, builder.CreateSub(position.index, first), last);
  position.index = builder.CreateAdd(inside, first);
  Value* offset = builder.CreateMul(wide_index(builder, position), builder.getInt64(position.scale));
  for (const Check& check : family) {
    Value* own = builder.CreateAdd(offset, builder.getInt64(check.position.displacement));
    check.access->setOperand(0, builder.CreatePtrAdd(locate(check.access->getOperand(0)).root, own));
  }
}

}  // namespace

std::vector<Gathers> take_gathers(Checks& checks, const Checks& all, const Analyses& analyses) {
  std::vector<Gathers> taken;
  for (const Loop* loop : analyses.loops.getLoopsInPreorder()) {
    auto is_inside = [&](const Check& check) { return loop->contains(check.access); };
    if (none_of(checks, is_inside) || !may_run_on(*loop, analyses.evolution)) continue;
    // A load whose check another implies must move with that one.
    auto is_wanted = [&](const Check& check) {
      return is_inside(check) &&
             any_of(checks, [&](const Check& left) { return left.family == check.family && is_inside(left); });
    };
    Gathers gathers{loop->getHeader(), loop->getLoopLatch(), loop->getExitBlock()};
    auto fits = [&](const Check& check) {
      return !is_wanted(check) || add(gathers, check, *loop, analyses.dominators);
    };
    if (!all_of(all, fits)) continue;
    std::erase_if(checks, is_inside);
    taken.push_back(std::move(gathers));
  }
  return taken;
}

void guard_gathers(const Gathers& gathers, Reporter& reporter) {
  IRBuilder<> prologue(gathers.header->getParent()->getEntryBlock().getTerminator());
  std::vector<Window> windows;
  SmallVector<Value*> empty;
  for (const auto& [checks, steps] : gathers.families) {
    windows.push_back(window_of(prologue, envelopes(checks).front()));
    empty.push_back(prologue.CreateIsNull(windows.back().length));
  }
  Value* any_empty = prologue.CreateOr(empty);
  guard_if_empty(gathers, any_empty, reporter);
  report_after_loop(gathers, reporter);
  for (const auto& [family, window] : zip(gathers.families, windows)) clamp(family.checks, window, prologue);
  // A driver that unrolls the loop puts its loads first. LLVM's copies each compute their addresses, and run out of
  // registers.
  add_loop_hint(*gathers.latch->getTerminator(), "llvm.loop.unroll.runtime.disable");
}

}  // namespace treadle::compiler::bounds
