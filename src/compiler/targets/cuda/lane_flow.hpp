// Where the lanes that run a block together come from.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

/// Answers for the function as it was when this was made.
class LaneFlow {
 public:
  LaneFlow(llvm::Function& entry, const Convergence& convergence)
      : convergence_(convergence), dominators_(entry), loops_(dominators_) {}

  /// The loop that `block` is the header of, or null.
  const llvm::Loop* loop_from(const llvm::BasicBlock& block) const;

  /// The closest dominator that is in no loop without `block`. The lanes that run `block` together ran it together.
  llvm::BasicBlock& source(llvm::BasicBlock& block) const;

  /// Whether `block` is one side of the branch that ends its source, and is reached in no other way.
  bool is_arm(llvm::BasicBlock& block) const;

  /// The ways by which lanes that ran the source of `block` can miss it.
  struct Misses {
    /// The edges by which they go on to meet other lanes.
    llvm::SmallVector<llvm::Use*> detours;
    /// Whether there is an arm in which they meet only each other, and then leave the kernel. It is no detour: the
    /// others may be at a barrier, waiting for them to leave.
    bool dead_end = false;
  };

  /// Those ways, for a block that is no loop's header.
  Misses misses(llvm::BasicBlock& block) const;

 private:
  bool is_dead_end(llvm::BasicBlock& block) const;

  const Convergence& convergence_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
};

}  // namespace treadle::compiler::cuda
