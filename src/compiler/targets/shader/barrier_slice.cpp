#include "compiler/targets/shader/barrier_slice.hpp"

#include <llvm/Analysis/IteratedDominanceFrontier.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/hub.hpp"

namespace treadle::compiler::shader {
namespace {

// The agreement on an instruction's result when all threads run it on the same operands.
Agreement own_agreement(llvm::Instruction& instruction) {
  if (const auto access = access_of(instruction)) {
    const Space space = locate(access->pointer->get()).space;
    if (space == Space::block || space == Space::constant) return Agreement::computed;
    return space == Space::local || instruction.isAtomic() || instruction.isVolatile() ? Agreement::none
                                                                                       : Agreement::loaded;
  }
  switch (builtin_of(instruction).value_or(Builtin::barrier)) {
    case Builtin::barrier:
    case Builtin::agree:
    case Builtin::hardware_group_id:
    case Builtin::subgroup_size:
    case Builtin::f16_to_f32:
    case Builtin::f32_to_f16:
    case Builtin::approximate:
    case Builtin::dot4: return Agreement::computed;
    default: return Agreement::none;
  }
}

}  // namespace

BarrierSlice slice_barriers(llvm::Function& function, llvm::PostDominatorTree& post_dominators,
                            const llvm::LoopInfo& loops) {
  BarrierSlice slice;
  // A loop with no way out has no post-dominators to speak of.
  if (post_dominators.root_size() != 1) return {.agreement = Agreement::none};
  llvm::SmallVector<llvm::Instruction*> pending;
  const auto add = [&](llvm::Value* value) {
    auto* instruction = dyn_cast<llvm::Instruction>(value);
    if (instruction && slice.instructions.insert(instruction).second) pending.push_back(instruction);
  };
  for (Builtin kind : {Builtin::barrier, Builtin::agree})
    for (llvm::CallInst* barrier : calls_of(function, kind)) add(barrier);
  while (!pending.empty()) {
    while (!pending.empty()) {
      llvm::Instruction* instruction = pending.pop_back_val();
      slice.agreement = std::max(slice.agreement, own_agreement(*instruction));
      if (slice.agreement == Agreement::none) return slice;
      slice.blocks.insert(instruction->getParent());
      if (auto* phi = dyn_cast<llvm::PHINode>(instruction)) slice.blocks.insert(phi->block_begin(), phi->block_end());
      if (builtin_of(*instruction) == Builtin::agree) continue;
      for (llvm::Value* operand : instruction->operands()) add(operand);
    }
    for (size_t i = 0; i < slice.blocks.size(); ++i)
      for (llvm::Loop* loop = loops.getLoopFor(slice.blocks[i]); loop; loop = loop->getParentLoop()) {
        slice.blocks.insert(loop->getHeader());
        slice.blocks.insert(loop->getLoopLatch());
      }
    const llvm::SmallPtrSet<llvm::BasicBlock*, 32> blocks(slice.blocks.begin(), slice.blocks.end());
    llvm::ReverseIDFCalculator control(post_dominators);
    control.setDefiningBlocks(blocks);
    llvm::SmallVector<llvm::BasicBlock*> deciding;
    control.calculate(deciding);
    for (llvm::BasicBlock* block : deciding) add(block->getTerminator());
  }
  return slice;
}

Agreement data_agreement(llvm::Value& value) {
  Agreement agreement = Agreement::computed;
  llvm::SetVector<llvm::Value*> sources;
  sources.insert(&value);
  for (size_t i = 0; i < sources.size(); ++i)
    if (auto* instruction = dyn_cast<llvm::Instruction>(sources[i])) {
      agreement = std::max(agreement, own_agreement(*instruction));
      sources.insert(instruction->value_op_begin(), instruction->value_op_end());
    }
  return agreement;
}

void keep_pointers_in_blocks(llvm::Function& function) {
  for (llvm::Instruction* instruction : llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)))) {
    if (isa<llvm::ExtractValueInst>(instruction))
      instruction->moveAfter(cast<llvm::Instruction>(instruction->getOperand(0)));
    if (!isa<llvm::GetElementPtrInst>(instruction)) continue;
    for (llvm::Use& use : llvm::make_early_inc_range(instruction->uses()))
      use.set(llvm::IRBuilder<>(cast<llvm::Instruction>(use.getUser())).Insert(instruction->clone()));
    instruction->eraseFromParent();
  }
}

}  // namespace treadle::compiler::shader
