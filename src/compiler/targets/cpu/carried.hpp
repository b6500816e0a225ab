// The values that live across barriers, and how each gets there.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include "compiler/targets/cpu/gang.hpp"

namespace treadle::compiler::cpu {

class Shapes;

/// Decides for each value whether it is computed again after a barrier, kept once for the workgroup or kept for each
/// thread. Computing again also preserves a stride, which a load would hide.
class Carried {
 public:
  /// `shapes` has the workgroup as its scope.
  Carried(const Shapes& shapes, const Gang& gang, Scratch& scratch) : shapes_(shapes), gang_(gang), scratch_(scratch) {}

  /// The values that are live at the start of each of `blocks`.
  static std::vector<std::vector<llvm::Instruction*>> live_at(llvm::ArrayRef<llvm::BasicBlock*> blocks);

  /// Each original value with the copy that stands for it after a barrier.
  using Copies = llvm::MapVector<llvm::Instruction*, llvm::Value*>;

  /// Brings `value` back after a barrier, with all that it needs. What the workgroup shares is loaded at the end of
  /// `once`, before the first gang can overwrite it; the rest is done at the end of `each`.
  llvm::Value* restore(llvm::Value* value, llvm::BasicBlock* once, llvm::BasicBlock* each, Copies& copies);

  /// Where a restored `value` must be stored before the barrier, or null if it is computed again.
  llvm::Value* address_of(llvm::IRBuilderBase& builder, const llvm::Instruction* value) const;

  /// Memory for one value of the workgroup's, or one of each thread's.
  struct Slot {
    uint64_t start, bytes;
    bool shared;
  };
  Slot add_slot(llvm::Type* type, bool shared);
  llvm::Value* address_of(llvm::IRBuilderBase& builder, const Slot& slot) const;

 private:
  std::optional<unsigned> cost_of(llvm::Value* value);

  const Shapes& shapes_;
  const Gang& gang_;
  Scratch& scratch_;
  llvm::DenseMap<const llvm::Value*, std::optional<unsigned>> costs_;
  llvm::DenseMap<const llvm::Value*, Slot> slots_;
};

}  // namespace treadle::compiler::cpu
