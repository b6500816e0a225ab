// Gives the checks of straight-line code one branch, so that the accesses after it can still be issued together.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>

#include "compiler/passes/bounds/bounds.hpp"

namespace treadle::compiler::bounds {
namespace {

using namespace llvm;

/// Each family of a run holds its index in a register from the run's start. A GPU thread has 32 at full occupancy.
constexpr size_t max_families = 16;

/// A GPU runs an arm of up to about this many instructions under a predicate, with no branch.
constexpr size_t max_arm_size = 24;

/// The block where the ways out of `block` meet again, if each is empty or one short block.
BasicBlock* meeting_after(BasicBlock& block) {
  if (succ_size(&block) != 2) return nullptr;
  auto beyond = [](BasicBlock* next) {
    bool is_arm = next->getSinglePredecessor() && next->getSingleSuccessor() && next->size() <= max_arm_size;
    return is_arm ? next->getSingleSuccessor() : next;
  };
  BasicBlock* meeting = beyond(block.getTerminator()->getSuccessor(0));
  return meeting == beyond(block.getTerminator()->getSuccessor(1)) ? meeting : nullptr;
}

/// The branch that leads to `block`, if that is an arm of a short `if`.
BranchInst* branch_over(BasicBlock& block) {
  BasicBlock* before = block.getSinglePredecessor();
  return before && meeting_after(*before) ? cast<BranchInst>(before->getTerminator()) : nullptr;
}

class RunBuilder {
 public:
  RunBuilder(const DominatorTree& dominators, bool across_branches)
      : dominators_(dominators), across_branches_(across_branches) {}

  void add(Check check) {
    BranchInst* branch = across_branches_ ? branch_over(*check.access->getParent()) : nullptr;
    if (branch) {
      check.condition = condition_of(*check.access->getParent(), *branch);
      if (join(check, *branch) || start(check, *branch)) return;
      check.condition = nullptr;
    }
    if (!join(check, *check.access)) runs.push_back({check.access, {check}});
  }

  std::vector<Run> runs;

 private:
  using Moves = SmallSetVector<Instruction*, 16>;

  Value* condition_of(BasicBlock& arm, BranchInst& branch) {
    if (branch.getSuccessor(0) == &arm) return branch.getCondition();
    Value*& negation = negations_[&branch];
    if (!negation) negation = IRBuilder<>(&branch).CreateNot(branch.getCondition());
    return negation;
  }

  /// Whether a thread at `from` is certain to come to `to`, with no barrier on the way: values are dear across one.
  bool leads_to(Instruction* from, const Instruction& to) const {
    while (from != &to) {
      if (builtin_of(*from) == Builtin::barrier) return false;
      if (!from->isTerminator()) {
        from = from->getNextNode();
        continue;
      }
      BasicBlock* meeting = across_branches_ ? meeting_after(*from->getParent()) : nullptr;
      if (!meeting || !meeting->hasNPredecessors(2) || !dominators_.properlyDominates(from->getParent(), meeting))
        return false;
      from = &meeting->front();
    }
    return true;
  }

  /// Lists, operands first, what must move for `value` to be known before `at`. Fails if that takes more than
  /// arithmetic and the kernel's arguments.
  bool plan_move(Value* value, const Instruction& at, Moves& moves) const {
    auto* instruction = dyn_cast_or_null<Instruction>(value);
    if (!instruction || dominators_.dominates(instruction, &at) || moves.contains(instruction)) return true;
    if (auto* load = dyn_cast<LoadInst>(instruction)) {
      Location location = locate(load->getPointerOperand());
      if (location.space != Space::block || !isa<ConstantInt>(location.offset)) return false;
    } else if (!isSafeToSpeculativelyExecute(instruction) &&
               !(instruction->isIntDivRem() && instruction->getParent() == at.getParent())) {
      return false;
    }
    for (Value* operand : instruction->operands())
      if (!plan_move(operand, at, moves)) return false;
    moves.insert(instruction);
    return true;
  }

  /// Makes all that `check` needs known before `at`, if that can be done.
  bool move_up(const Check& check, Instruction& at) const {
    Moves moves;
    if (!plan_move(check.condition, at, moves) || !plan_move(check.position.index, at, moves)) return false;
    for (Instruction* instruction : moves) {
      instruction->moveBefore(at.getIterator());
      instruction->dropUBImplyingAttrsAndMetadata();
    }
    return true;
  }

  /// Adds to the latest run a check that would otherwise come before `place`.
  bool join(const Check& check, const Instruction& place) {
    if (runs.empty() || !leads_to(runs.back().at, place)) return false;
    auto& [at, checks] = runs.back();
    if (join_family(checks, check)) return true;
    if (envelopes(checks).size() == max_families || !move_up(check, *at)) return false;
    checks.push_back(check);
    return true;
  }

  bool start(const Check& check, Instruction& at) {
    if (!move_up(check, at)) return false;
    runs.push_back({&at, {check}});
    return true;
  }

  const DominatorTree& dominators_;
  bool across_branches_;
  DenseMap<BranchInst*, Value*> negations_;
};

}  // namespace

std::vector<Run> form_runs(const Checks& checks, const DominatorTree& dominators, bool across_branches) {
  RunBuilder builder(dominators, across_branches);
  for (const Check& check : checks) builder.add(check);
  return std::move(builder.runs);
}

}  // namespace treadle::compiler::bounds
