#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/InstIterator.h>

#include "bundle/abi.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/webgpu/passes.hpp"

namespace treadle::compiler::webgpu {
namespace {

using llvm::Instruction;
using llvm::Value;

// LLVM's own pass would also fold elements of arrays, which the printer needs as they are.
void simplify_values(llvm::Function& function) {
  const llvm::ReversePostOrderTraversal<llvm::Function*> order(&function);
  for (bool changed = true; std::exchange(changed, false);)
    for (llvm::BasicBlock* block : order)
      for (Instruction& instruction : llvm::make_early_inc_range(*block)) {
        if (instruction.getType()->isPointerTy() || instruction.mayReadOrWriteMemory()) continue;
        if (Value* simpler = llvm::simplifyInstruction(&instruction, {function.getDataLayout(), &instruction})) {
          replace(instruction, simpler);
          changed = true;
        }
      }
}

}  // namespace

void narrow_counts(const Unit& unit) {
  const auto is_count = [&](uint64_t offset) {
    return llvm::any_of(unit.info.buffers, [&](const BufferInfo& buffer) {
      return buffer.fixed_count == 0 && offset == buffer.offset + offsetof(abi::Span, count);
    });
  };
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(unit.function))) {
    if (!isa<llvm::LoadInst>(instruction) || !instruction.getType()->isIntegerTy(64)) continue;
    const Location at = locate(instruction.getOperand(0));
    const auto* offset = dyn_cast<llvm::ConstantInt>(at.offset);
    if (at.space != Space::block || !offset || !is_count(offset->getZExtValue())) continue;
    llvm::IRBuilder<> builder(&instruction);
    replace(instruction, builder.CreateZExt(load_argument(builder, builder.getInt32Ty(), offset->getZExtValue()),
                                            instruction.getType()));
  }
}

void reduce_to_words(llvm::Function& function) {
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    llvm::IRBuilder<> builder(&instruction);
    const auto operand = [&](unsigned index) { return instruction.getOperand(index); };
    if (builtin_of(instruction) == Builtin::f16_to_f32)
      replace(instruction, call_helper(builder, "from_f16", instruction.getType(),
                                       builder.CreateZExt(operand(0), builder.getInt32Ty())));
    // WGSL's `!=` may be false for NaN.
    else if (auto* test = dyn_cast<llvm::FCmpInst>(&instruction);
             test && test->getPredicate() == llvm::CmpInst::FCMP_UNE)
      replace(instruction, builder.CreateNot(builder.CreateFCmpOEQ(operand(0), operand(1))));
  }
  split_wide_integers(function);
  widen_integers(function, 32);
  simplify_values(function);
  run_llvm(function, "adce,loop-simplify");
}

}  // namespace treadle::compiler::webgpu
