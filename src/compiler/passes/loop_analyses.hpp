// What LLVM needs to reason about a function's loops.
#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

namespace treadle::compiler {

/// The analyses that `ScalarEvolution` rests on.
class LoopAnalyses {
 public:
  explicit LoopAnalyses(llvm::Function& function)
      : assumptions(function),
        dominators(function),
        loops(dominators),
        function_(function),
        library_functions_(function.getParent()->getTargetTriple()),
        library_(library_functions_) {}

  /// A new analysis of the function as it is now, which must not outlive this object.
  llvm::ScalarEvolution evolution() { return {function_, library_, assumptions, dominators, loops}; }

  llvm::AssumptionCache assumptions;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;

 private:
  llvm::Function& function_;
  llvm::TargetLibraryInfoImpl library_functions_;
  llvm::TargetLibraryInfo library_;
};

}  // namespace treadle::compiler
