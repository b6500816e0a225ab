// The parts of `check_bounds`.
#pragma once

#include <llvm/ADT/SetVector.h>

#include <array>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "compiler/hub.hpp"

namespace llvm {
class DominatorTree;
class LazyValueInfo;
class Loop;
class LoopInfo;
class ScalarEvolution;
}  // namespace llvm

namespace treadle::compiler::bounds {

/// The parameters that stand for `abi::Header::fault_claim` and `fault`.
inline constexpr unsigned claim_parameter = 1, fault_parameter = 2;

/// What LLVM knows about the kernel before its control flow changes.
struct Analyses {
  llvm::DominatorTree& dominators;
  llvm::LoopInfo& loops;
  llvm::ScalarEvolution& evolution;
  llvm::LazyValueInfo& values;
};

/// A buffer or an array.
struct Region {
  std::string name;
  uint32_t element_size = 1;
  /// An i64 that is known from the kernel's start.
  llvm::Value* count = nullptr;
  /// Whether it is only bytes, so that a report counts in the size of the access.
  bool untyped = false;
};

/// Finds the region that a pointer belongs to.
class Regions {
 public:
  /// Loads the size of every buffer at the kernel's start, and has the kernel's own code use those loads.
  explicit Regions(const Unit& unit);
  /// Null if the pointer needs no check.
  const Region* find(const Location& location, const llvm::DataLayout& layout);

 private:
  const Region* add(const llvm::Value* root, Region region);

  std::deque<Region> regions_;
  llvm::DenseMap<const llvm::Value*, const Region*> by_root_;
};

/// Points the accesses to each `argument_root` back at the argument block.
void remove_argument_roots(llvm::Function& function);

/// A byte offset into a region: `index * scale + displacement`, with the index extended to 64 bits.
struct Position {
  /// An i32 or an i64.
  llvm::Value* index;
  bool is_signed = false;
  int64_t scale = 1, displacement = 0;
};

/// An access that may leave its region.
struct Check {
  llvm::Instruction* access;
  const Region* region;
  Position position;
  /// In bytes.
  int64_t width;
  /// The accesses of a family lie a constant distance apart in one region: each `shift` bytes from the first.
  size_t family = 0;
  int64_t shift = 0;
  /// For a check made ahead of the branch that leads to its access, whether the thread will go that way.
  llvm::Value* condition = nullptr;
};

/// Checks that are made together, in the order of their accesses.
using Checks = std::vector<Check>;

/// The accesses that cannot be proved good, each after those that dominate it.
Checks find_checks(llvm::Function& function, Regions& regions, const Analyses& analyses);

/// Drops the checks that cannot fail once those before them have passed.
void drop_implied(Checks& checks, const llvm::DominatorTree& dominators);

/// Adds `check` to `checks` in terms of the index of one of its family. Returns false if none is there.
bool join_family(Checks& checks, Check check);

/// One check for each family and condition in `checks`, wide enough to stand for all that share them.
Checks envelopes(std::span<const Check> checks);

/// The indices that pass a check: `length` of them, from `first`.
struct Window {
  int64_t first;
  /// An i64.
  llvm::Value* length;
};

/// The window of `check`, cut to the values that its index can take.
Window window_of(llvm::IRBuilderBase& builder, const Check& check);

/// `position.index` as an i64.
llvm::Value* wide_index(llvm::IRBuilderBase& builder, const Position& position);

/// Whether any of `checks` fails, in as few and as narrow comparisons as will do.
llvm::Value* any_fails(llvm::IRBuilderBase& builder, std::span<const Check> checks);

/// Builds the code that tells the host of a failed check.
class Reporter {
 public:
  explicit Reporter(const Unit& unit);
  /// Makes `checks` just before `at`. A thread that fails one reports the first and returns.
  void guard(std::span<const Check> checks, llvm::Instruction& at);
  /// Replaces one of `index_checks` with a branch to the report.
  void guard_index(llvm::CallInst& check);

 private:
  /// The fields of `abi::Fault` that differ between checks: site, offset and size.
  using Fault = std::array<llvm::Value*, 3>;
  Fault describe(llvm::IRBuilderBase& builder, const Check& check) const;
  /// The value of `abi::Fault::site` that stands for `site`.
  uint32_t number_of(const bundle::Site& site) const;
  /// Adds a branch to the report before `at`, and gives the end of the block on that way.
  llvm::Instruction* leave_if(llvm::Value* fails, llvm::Instruction& at) const;

  const Unit& unit_;
  /// At the start of the one block that every failure leads to.
  std::array<llvm::PHINode*, 3> fault_{};
};

/// Makes one branch of each `a && b` or `a || b` whose `b` is a little arithmetic. Takes any flattened kernel.
void join_conditions(llvm::Function& function);

/// Checks that share one branch.
struct Run {
  llvm::Instruction* at;
  Checks checks;
};

/// Gathers checks into runs, moving up the arithmetic that they need. With `across_branches` a run also takes in the
/// accesses under a short `if`.
std::vector<Run> form_runs(const Checks& checks, const llvm::DominatorTree& dominators, bool across_branches);

/// Gives the loop that `back_edge` closes one of LLVM's hints that take no value.
void add_loop_hint(llvm::Instruction& back_edge, llvm::StringRef hint);

/// Whether a thread that enters `loop` runs `block` in every iteration.
bool runs_every_iteration(const llvm::BasicBlock* block, const llvm::Loop& loop, const llvm::DominatorTree& dominators);

/// Checks of a counted loop that are made before it starts.
struct LoopChecks {
  /// The end of the preheader.
  llvm::Instruction* at;
  /// An i64: one less than the number of iterations.
  llvm::Value* last_iteration;
  /// With their indices as in the first iteration.
  Checks checks;
  /// What the index of each family grows by in an iteration.
  llvm::DenseMap<size_t, llvm::Value*> steps{};
};

/// Takes from `checks` those that every iteration of a counted loop makes, with an index that moves in equal steps.
std::vector<LoopChecks> take_loop_checks(Checks& checks, const Analyses& analyses);

/// Makes the checks of every iteration before the loop.
void guard_loop(const LoopChecks& loop, Reporter& reporter);

/// Loads of a counted loop whose failure is reported after it.
struct Gathers {
  struct Family {
    Checks checks;
    /// What an iteration computes their index by, operands first.
    llvm::SetVector<llvm::Instruction*> steps{};
  };
  llvm::BasicBlock *header, *latch, *exit;
  std::vector<Family> families{};
};

/// Takes from `checks` those of each counted loop that only reads. `all` still has the checks that were dropped.
std::vector<Gathers> take_gathers(Checks& checks, const Checks& all, const Analyses& analyses);

/// Keeps the loads inside their regions with no branch, and reports the first failure after the loop. The checks that
/// come before the loop, and just after it, must be in already.
void guard_gathers(const Gathers& gathers, Reporter& reporter);

}  // namespace treadle::compiler::bounds
