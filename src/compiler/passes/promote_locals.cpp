#include <llvm/IR/InstIterator.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// LLVM deletes an access at a constant offset outside a variable, as undefined. Hiding the offset keeps it.
void hide_if_outside(Instruction& instruction, const Access& access) {
  const DataLayout& layout = instruction.getDataLayout();
  APInt offset(64, 0);
  Value* root = access.pointer->get()->stripAndAccumulateConstantOffsets(layout, offset, true);
  auto* global = dyn_cast<GlobalVariable>(root);
  if (!isa<AllocaInst>(root) && !(global && global->hasInitializer())) return;
  // An access that starts inside is the host's calling convention loading a whole register from a small struct.
  if (offset.ult(root_bytes(*root))) return;
  IRBuilder<> builder(&instruction);
  Value* zero = builder.CreateZExt(call_builtin(builder, Builtin::zero, builder.getInt32Ty()), builder.getInt64Ty());
  Value* aligned = builder.CreateMul(zero, builder.getInt64(access.alignment.value()));
  access.pointer->set(builder.CreatePtrAdd(root, builder.CreateAdd(aligned, builder.getInt(offset))));
}

}  // namespace

void promote_locals(Function& function) {
  for (Instruction& instruction : instructions(function))
    if (std::optional<Access> access = access_of(instruction)) hide_if_outside(instruction, *access);
  run_llvm(function, "sroa<modify-cfg>");
}

}  // namespace treadle::compiler
