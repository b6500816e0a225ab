// The bookkeeping for threads that have returned but must go on passing barriers.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace treadle::compiler::shader {

/// Tracks in variables, for `mem2reg` to promote, whether a thread has returned and whether its whole group has.
class Departures {
 public:
  /// Sets up at the end of the entry block. `counted` says whether `stop_when_all_gone` or `poll` will be used.
  Departures(llvm::Function& function, uint32_t threads, bool counted);

  /// Ends `block`, in place of its terminator, by going to `present` unless the thread has returned.
  void branch(llvm::BasicBlock* block, llvm::BasicBlock* present, llvm::BasicBlock* gone) const;

  /// A new block that marks the thread as returned and goes on to `next`.
  llvm::BasicBlock* depart(llvm::BasicBlock* next) const;

  /// Makes the whole group stop after the barrier that ends `block` if all had returned before it.
  void stop_when_all_gone(llvm::BasicBlock* block) const;

  /// The same in a way that is provably uniform, at the price of further barriers: each loop round a barrier asks on
  /// every `period`th turn, which is a power of two. This is for when the control flow is final.
  void poll(uint32_t period) const;

 private:
  llvm::Function& function_;
  uint32_t threads_;
  llvm::AllocaInst *present_, *passed_;
  // In workgroup memory: how many threads have returned, and how many barriers the last of them had passed.
  llvm::Value *gone_ = nullptr, *last_ = nullptr;
};

}  // namespace treadle::compiler::shader
