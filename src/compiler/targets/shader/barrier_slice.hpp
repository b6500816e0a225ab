// The part of a kernel that decides which barriers a thread reaches.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>

namespace treadle::compiler::shader {

/// How far the threads of a workgroup agree on a value.
enum class Agreement : uint8_t {
  computed,  ///< it follows from the arguments, so that even a thread that has returned could work it out
  loaded,    ///< it also follows from memory, of which threads that run the same code see the same
  none,
};

/// The barriers, the branches that decide whether they run, the values that those test, and so on.
struct BarrierSlice {
  llvm::SmallPtrSet<llvm::Instruction*, 32> instructions;
  /// Their blocks, the blocks that their phis come from, and the headers and latches of the loops around all these.
  llvm::SetVector<llvm::BasicBlock*> blocks;
  /// The least among the instructions.
  Agreement agreement = Agreement::computed;
};

/// Keeps pointers and aggregates within blocks, since no phi may merge them.
void keep_pointers_in_blocks(llvm::Function& function);

/// Slices a kernel in hub form.
BarrierSlice slice_barriers(llvm::Function& function, llvm::PostDominatorTree& post_dominators,
                            const llvm::LoopInfo& loops);

/// The agreement on `value` that its operands allow, whatever the branches that lead to it do.
Agreement data_agreement(llvm::Value& value);

}  // namespace treadle::compiler::shader
