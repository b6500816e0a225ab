// Guards the accesses that may leave their buffer or array.
//
// What a faulting submission wrote is unspecified, so a check may come any time before an access that is certain to
// happen. That lets a counted loop be checked before it starts, and a run of straight-line code with one branch.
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
  std::vector<Run> runs;
};

Plan make_plan(Function& function, Regions& regions, bool across_branches) {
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
  plan.runs = form_runs(checks, dominators, across_branches);
  return plan;
}

}  // namespace

void check_bounds(const Unit& unit) {
  // A GPU overlaps the loads under consecutive `if`s, unless checks come between them. SIMD lanes gain nothing.
  bool across_branches = unit.image.backend != Feature::cpu;
  if (across_branches) {
    join_conditions(unit.function);
    normalize(unit.function);
  }
  make_prologue(unit.function);
  Regions regions(unit);
  Plan plan = make_plan(unit.function, regions, across_branches);
  if (!plan.loops.empty() || !plan.runs.empty()) {
    Reporter reporter(unit);
    for (const LoopChecks& loop : plan.loops) guard_loop(loop, reporter);
    for (const Run& run : plan.runs) reporter.guard(run.checks, *run.at);
  }
  remove_argument_roots(unit.function);
  run_llvm(unit.function, "early-cse,instsimplify,adce");
  normalize(unit.function);
}

}  // namespace treadle::compiler
