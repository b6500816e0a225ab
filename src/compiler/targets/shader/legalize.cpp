#include "compiler/targets/shader/legalize.hpp"

#include <llvm/IR/InstIterator.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler::shader {
namespace {

void require_features(const Unit& unit) {
  for (llvm::Instruction& instruction : llvm::instructions(unit.function)) {
    if (isa<llvm::AtomicRMWInst>(instruction) && instruction.getType()->isFloatTy())
      unit.require(Feature::float_atomics, instruction);
    if (builtin_of(instruction) == Builtin::dot4) unit.require(Feature::packed_dot, instruction);
  }
}

// Merges neighbouring accesses into vectors of up to 16 bytes. Workgroup arrays can be as aligned as that needs.
void widen_accesses(llvm::Function& function) {
  for (llvm::GlobalVariable& global : function.getParent()->globals())
    if (space_of(global) == Space::shared) global.setAlignment(llvm::Align(16));
  run_llvm(function, "infer-alignment,load-store-vectorizer");
}

}  // namespace

std::vector<Array> legalize(const Unit& unit, const Abilities& abilities) {
  llvm::Function& function = unit.function;
  const auto& size = unit.info.group_size;
  if (!abilities.subgroups && uses_subgroups(function)) fold_subgroups(function, size);
  unit.image.uses_subgroups = uses_subgroups(function);
  if (unit.image.uses_subgroups) number_threads_by_lane(function, size);

  // These take and leave hub form. Barriers come after atomics, whose loops are part of the control flow.
  lower_atomics(function, abilities);
  lower_arithmetic(function, abilities);
  hide_narrow_signs(function);
  require_features(unit);
  const uint32_t threads = size[0] * size[1] * size[2];
  make_barriers_uniform(function, threads, !abilities.unproved_barriers);
  if (!abilities.unproved_barriers) prove_barriers(function, threads);

  widen_accesses(function);
  std::vector<Array> arrays = lower_memory(unit, abilities.buffers);
  // Nothing that folds may run from here on: it would turn elements of arrays back into offsets.
  run_llvm(function, "adce,loop-simplify");
  return arrays;
}

uint32_t padded_shared_bytes(const std::vector<Array>& arrays) {
  uint32_t bytes = 0;
  for (const Array& array : arrays)
    if (array.space == Space::shared)
      bytes += llvm::alignTo(array.count * array.element->getPrimitiveSizeInBits() / 8, 16);
  return bytes;
}

const llvm::Type& accessed_type(const llvm::Instruction& access) {
  return isa<llvm::AtomicCmpXchgInst, llvm::AtomicRMWInst>(access) ? *access.getOperand(1)->getType()
                                                                   : *llvm::getLoadStoreType(&access);
}

}  // namespace treadle::compiler::shader
