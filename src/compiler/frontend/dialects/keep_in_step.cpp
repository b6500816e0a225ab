#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/frontend/dialects/dialects.hpp"
#include "compiler/hub.hpp"

namespace treadle::compiler::dialects {

using namespace llvm;

namespace {

bool may_be_shared(const Value* pointer) {
  SmallVector<const Value*> roots;
  getUnderlyingObjects(pointer, roots, nullptr, /*MaxLookup=*/0);
  return any_of(roots, [](const Value* root) { return space_of(*root).value_or(Space::shared) == Space::shared; });
}

}  // namespace

bool keep_in_step(Function& function) {
  std::vector<Instruction*> stores;
  for (Instruction& instruction : instructions(function))
    if (isa<StoreInst, MemIntrinsic>(instruction) && instruction.isVolatile() &&
        may_be_shared(instruction.getOperand(isa<StoreInst>(instruction) ? 1 : 0)))
      stores.push_back(&instruction);
  // Every lane reads before any writes, and writes before any reads on.
  for (Instruction* store : stores)
    for (Instruction* position : {store, store->getNextNode()}) {
      IRBuilder<> builder(position);
      call_builtin(builder, Builtin::subgroup_barrier, builder.getVoidTy());
    }
  return !stores.empty();
}

}  // namespace treadle::compiler::dialects
