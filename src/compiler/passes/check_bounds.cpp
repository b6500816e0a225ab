// Guards the accesses that may leave their buffer or array.
//
// What a faulting submission wrote is unspecified, so a check may come any time before an access that is certain to
// happen. That lets a counted loop be checked before it starts, and a run of straight-line code with one branch.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>

#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {
namespace {

using namespace llvm;
using namespace bounds;

/// Each family of a run holds its index in a register from the run's start. A GPU thread has 32 at full occupancy.
constexpr size_t max_families = 16;

/// Lists, operands first, what must move for `value` to be known before `at`. Fails if that involves more than
/// arithmetic and the kernel's arguments.
bool plan_move(Value* value, const Instruction& at, SmallSetVector<Instruction*, 16>& moves) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getParent() != at.getParent() || instruction->comesBefore(&at) ||
      moves.contains(instruction))
    return true;
  if (auto* load = dyn_cast<LoadInst>(instruction)) {
    Location location = locate(load->getPointerOperand());
    if (location.space != Space::block || !isa<ConstantInt>(location.offset)) return false;
  } else if (auto* call = dyn_cast<CallInst>(instruction);
             instruction->mayReadOrWriteMemory() || (call && call->isConvergent())) {
    return false;
  }
  for (Value* operand : instruction->operands())
    if (!plan_move(operand, at, moves)) return false;
  moves.insert(instruction);
  return true;
}

/// Adds `check` to a run whose first access it follows, if its index can be known by then.
bool join_run(Checks& run, const Check& check) {
  Instruction& first = *run.front().access;
  if (check.access->getParent() != first.getParent()) return false;
  if (join_family(run, check)) return true;
  SmallSetVector<Instruction*, 16> moves;
  if (envelopes(run).size() == max_families || !plan_move(check.position.index, first, moves)) return false;
  for (Instruction* instruction : moves) instruction->moveBefore(first.getIterator());
  run.push_back(check);
  return true;
}

std::vector<Checks> form_runs(const Checks& checks) {
  std::vector<Checks> runs;
  for (const Check& check : checks)
    if (runs.empty() || !join_run(runs.back(), check)) runs.push_back({check});
  return runs;
}

/// Leaves the entry block nothing but its allocas, as a place for what the checks compute once.
void make_prologue(Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  BasicBlock* body = entry.splitBasicBlock(entry.begin());
  for (Instruction& instruction : make_early_inc_range(*body))
    if (isa<AllocaInst>(instruction)) instruction.moveBefore(entry.getTerminator()->getIterator());
}

/// Where the checks go.
struct Plan {
  std::vector<LoopChecks> loops;
  std::vector<Checks> runs;
};

Plan make_plan(Function& function, Regions& regions) {
  TargetLibraryInfoImpl library_functions(function.getParent()->getTargetTriple());
  TargetLibraryInfo library(library_functions);
  AssumptionCache assumptions(function);
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  LazyValueInfo values(&assumptions, &function.getDataLayout());
  Analyses analyses{dominators, loops, evolution, values};

  Checks checks = find_checks(function, regions, analyses);
  drop_implied(checks, dominators);
  Plan plan{.loops = take_loop_checks(checks, analyses)};
  plan.runs = form_runs(checks);
  return plan;
}

}  // namespace

void check_bounds(const Unit& unit) {
  make_prologue(unit.function);
  Regions regions(unit);
  Plan plan = make_plan(unit.function, regions);
  if (!plan.loops.empty() || !plan.runs.empty()) {
    Reporter reporter(unit);
    for (const LoopChecks& loop : plan.loops) guard_loop(loop, reporter);
    for (const Checks& run : plan.runs) reporter.guard(run, *run.front().access);
  }
  remove_argument_roots(unit.function);
  run_llvm(unit.function, "early-cse,instsimplify,adce");
  normalize(unit.function);
}

}  // namespace treadle::compiler
