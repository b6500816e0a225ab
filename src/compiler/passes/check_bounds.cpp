// Guards the accesses that may leave their buffer or array.
//
// What a faulting submission wrote is unspecified, so a check may come any time before an access that is certain to
// happen. That lets a counted loop be checked before it starts, and a run of straight-line code with one branch.
#include <llvm/Analysis/LazyValueInfo.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/passes/bounds/index_checks.hpp"
#include "compiler/passes/bounds/keep_accesses.hpp"
#include "compiler/passes/loop_analyses.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {
namespace {

using namespace llvm;
using namespace bounds;

/// Where the checks go.
struct Plan {
  /// The accesses to leave out where they are bad, in a kernel that reports no faults.
  Checks optional{};
  std::vector<LoopChecks> loops{};
  std::vector<Gathers> gathers{};
  std::vector<Run> runs{};
};

Plan make_plan(const Unit& unit, Regions& regions) {
  Function& function = unit.function;
  LoopAnalyses basis(function);
  ScalarEvolution evolution = basis.evolution();
  LazyValueInfo values(&basis.assumptions, &function.getDataLayout());
  Analyses analyses{basis.dominators, basis.loops, evolution, values};

  const Checks all = find_checks(function, regions, analyses);
  if (!unit.reports_faults) return {.optional = all};
  Checks checks = all;
  drop_implied(checks, analyses.dominators);
  Plan plan;
  // Whoever prints or steps wants to see all that comes before the fault.
  if (unit.debug || !unit.image.prints.empty()) {
    for (const Check& check : checks) plan.runs.push_back({check.access, {check}});
    return plan;
  }
  // A GPU overlaps the loads of consecutive `if`s and iterations, unless checks part them. SIMD lanes gain nothing.
  const bool overlaps_loads = unit.image.backend != Feature::cpu;
  plan.loops = take_loop_checks(checks, analyses);
  if (overlaps_loads) plan.gathers = take_gathers(checks, all, analyses);
  plan.runs = form_runs(checks, analyses.dominators, overlaps_loads);
  return plan;
}

/// The rule of shaders: a bad read gives zero, and a bad write is dropped.
void skip_if_bad(const Check& check) {
  Instruction& access = *check.access;
  IRBuilder<> builder(&access);
  BasicBlock* before = access.getParent();
  Instruction* end = SplitBlockAndInsertIfThen(builder.CreateNot(any_fails(builder, {&check, 1})), &access, false,
                                               MDBuilder(access.getContext()).createLikelyBranchWeights());
  builder.SetInsertPoint(access.getNextNode());
  access.moveBefore(end->getIterator());
  if (access.use_empty()) return;
  PHINode* result = builder.CreatePHI(access.getType(), 2);
  access.replaceAllUsesWith(result);
  result->addIncoming(&access, end->getParent());
  result->addIncoming(Constant::getNullValue(access.getType()), before);
}

}  // namespace

void check_bounds(const Unit& unit) {
  unit.function.removeFnAttr(awaits_checks);
  split_entry(unit.function);  // a place for what the checks compute once
  Regions regions(unit);
  Plan plan = make_plan(unit, regions);
  const std::vector<CallInst*> indices = index_checks(unit.function);
  if (!plan.loops.empty() || !plan.gathers.empty() || !plan.runs.empty() || !indices.empty()) {
    Reporter reporter(unit);
    for (const LoopChecks& loop : plan.loops) guard_loop(loop, reporter);
    for (const Run& run : plan.runs) reporter.guard(run.checks, *run.at);
    for (const Gathers& gathers : plan.gathers) guard_gathers(gathers, reporter);
    for (CallInst* index : indices) reporter.guard_index(*index);
  }
  // Last first, since a check may use the value that an earlier access loads.
  for (const Check& check : reverse(plan.optional)) skip_if_bad(check);
  remove_argument_roots(unit.function);
  run_llvm(unit.function, "early-cse,instsimplify,adce");
  normalize(unit.function);
}

}  // namespace treadle::compiler
