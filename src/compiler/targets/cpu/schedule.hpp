// The order in which a gang runs a function's blocks, and where its threads wait for each other.
#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include <set>
#include <vector>

#include "compiler/hub.hpp"

namespace treadle::compiler::cpu {

/// Partial linearisation, after Moll and Hack (PLDI 2018). Blocks are put in one order that keeps each loop together,
/// and each block with those it dominates. A gang always runs the first block that any of its threads may want, while
/// the others wait at later ones. A branch on which all agree therefore stays a jump, unless it would pass a waiter.
class Schedule {
 public:
  /// One block. Others are named by their position in `steps()`.
  struct Step {
    /// Null in the last step, where threads that have returned wait.
    llvm::BasicBlock* block = nullptr;
    /// The closest dominator that is in no loop without this block.
    unsigned parent = 0;
    /// The successors, without repeats. A back edge leads to a position that is not later.
    llvm::SmallVector<unsigned, 2> targets;
    /// Where the gang's other threads may be while this block runs.
    std::set<unsigned> waiting;
    /// Whether threads may disagree on the branch that ends it.
    bool divergent = false;
    /// Whether threads may arrive by several edges or in several iterations, and then run it together.
    bool merges = false;
    /// Whether the gang may come here only because some thread might be waiting.
    bool deferred = false;
  };

  /// Orders the blocks, after giving loops the hub's form and a phi for each value that leaves them.
  explicit Schedule(llvm::Function& function);

  /// Passes the gang through the blocks once more, given which conditions all threads agree on. Says if anything
  /// changed.
  bool route(llvm::function_ref<bool(const llvm::Value&)> is_uniform);

  const std::vector<Step>& steps() const { return steps_; }
  const Step& step(const llvm::BasicBlock& block) const { return steps_[positions_.lookup(&block)]; }
  const llvm::LoopInfo& loops() const { return loops_; }

 private:
  bool advance(std::set<unsigned> wanted);

  llvm::LoopInfo loops_;
  std::vector<Step> steps_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> positions_;
};

}  // namespace treadle::compiler::cpu
