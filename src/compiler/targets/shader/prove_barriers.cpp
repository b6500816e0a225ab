// WGSL accepts a barrier only if it can see that all threads reach it, and it looks at statements, not at paths: what
// comes after a statement that some threads may jump out of counts as divergent, wherever those jumps lead. So each
// stretch of divergent code between two blocks of the barriers' slice is given one way in and one way out. It then
// becomes a run of statements that nothing jumps out of.
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/ControlFlowUtils.h>

#include "compiler/passes/passes.hpp"
#include "compiler/targets/shader/barrier_slice.hpp"
#include "compiler/targets/shader/legalize.hpp"

namespace treadle::compiler::shader {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;
using Blocks = llvm::SetVector<BasicBlock*>;

// All threads load the same value, but only that of a uniform buffer counts as such.
void agree_on(llvm::LoadInst& load) {
  const auto uses = llvm::to_vector(llvm::make_pointer_range(load.uses()));
  llvm::IRBuilder<> builder(load.getNextNode());
  llvm::IntegerType* integer = builder.getIntNTy(load.getType()->getPrimitiveSizeInBits());
  Value *bits = builder.CreateBitCast(&load, integer), *agreed = llvm::ConstantInt::get(integer, 0);
  for (unsigned shift = 0; shift < integer->getBitWidth(); shift += 32) {
    Value* word = builder.CreateZExtOrTrunc(builder.CreateLShr(bits, shift), builder.getInt32Ty());
    word = call_builtin(builder, Builtin::agree, word->getType(), word);
    agreed = builder.CreateOr(builder.CreateShl(builder.CreateZExtOrTrunc(word, integer), shift), agreed);
  }
  agreed = builder.CreateBitCast(agreed, load.getType());
  for (llvm::Use* use : uses) use->set(agreed);
}

// The slice's blocks, the entry and the return, less the branches at which threads may part.
Blocks uniform_blocks(llvm::Function& function, const BarrierSlice& slice) {
  Blocks blocks = slice.blocks;
  blocks.insert(&function.getEntryBlock());
  for (BasicBlock* block : blocks)
    if (llvm::succ_size(block) == 2 && !slice.instructions.contains(block->getTerminator()))
      block->splitBasicBlock(block->getTerminator(), "divergent");
  BasicBlock* last = &function.getEntryBlock();
  for (BasicBlock& block : function)
    if (llvm::succ_empty(&block)) last = &block;
  blocks.insert(blocks.contains(last) ? last : last->splitBasicBlock(last->getTerminator(), "exit"));
  return blocks;
}

// The edges from uniform blocks into other code, by the uniform block at which that code ends.
llvm::MapVector<BasicBlock*, llvm::ControlFlowHub> find_stretches(const Blocks& uniform) {
  llvm::MapVector<BasicBlock*, llvm::ControlFlowHub> stretches;
  for (BasicBlock* block : uniform) {
    llvm::SmallMapVector<BasicBlock*, std::array<BasicBlock*, 2>, 2> sides;
    for (auto [side, start] : llvm::enumerate(llvm::successors(block)))
      if (!uniform.contains(start)) {
        auto end = llvm::df_begin(start);
        while (!uniform.contains(*end)) ++end;
        sides[*end][side] = start;
      }
    for (const auto& [end, starts] : sides) stretches[end].addBranch(block, starts[0], starts[1]);
  }
  return stretches;
}

// After edges have been led through `entrance`, carries through it the values that no longer dominate their uses.
void carry_through(BasicBlock* entrance, const llvm::DominatorTree& dominators) {
  for (Instruction& value : llvm::instructions(*entrance->getParent())) {
    llvm::PHINode* carried = nullptr;
    for (llvm::Use& use : llvm::make_early_inc_range(value.uses())) {
      if (dominators.dominates(&value, use)) continue;
      if (!carried) {
        carried = llvm::PHINode::Create(value.getType(), 2, "", entrance->begin());
        for (BasicBlock* from : llvm::predecessors(entrance))
          carried->addIncoming(dominators.dominates(value.getParent(), from) ? static_cast<Value*>(&value)
                                                                             : llvm::PoisonValue::get(value.getType()),
                               from);
      }
      use.set(carried);
    }
  }
}

}  // namespace

void prove_barriers(llvm::Function& function, uint32_t threads) {
  if (threads == 1)
    for (llvm::CallInst* barrier : calls_of(function, Builtin::barrier)) barrier->eraseFromParent();
  if (calls_of(function, Builtin::barrier).empty()) return;
  keep_pointers_in_blocks(function);
  run_llvm(function, "mergereturn,loop-simplify");
  llvm::PostDominatorTree post_dominators(function);
  llvm::DominatorTree dominators(function);
  const BarrierSlice slice = slice_barriers(function, post_dominators, llvm::LoopInfo(dominators));
  // Only a loop that never ends leaves it at this.
  if (slice.agreement == Agreement::none) return;
  for (BasicBlock* block : slice.blocks)
    for (Instruction& instruction : *block)
      if (auto* load = dyn_cast<llvm::LoadInst>(&instruction);
          load && slice.instructions.contains(load) && locate(load->getPointerOperand()).space != Space::block)
        agree_on(*load);

  const Blocks uniform = uniform_blocks(function, slice);
  for (auto& [end, entrances] : find_stretches(uniform)) {
    llvm::SmallVector<BasicBlock*> guards, last;
    if (auto [entrance, is_new] = entrances.finalize(nullptr, guards, "entrance"); is_new) {
      dominators.recalculate(function);
      carry_through(entrance, dominators);
    }
    llvm::copy_if(llvm::predecessors(end), std::back_inserter(last),
                  [&](BasicBlock* block) { return !uniform.contains(block); });
    // In two blocks, because `structure` may move a single one into a loop that leads to it.
    BasicBlock* meeting = llvm::SplitBlockPredecessors(end, last, ".meeting");
    meeting->splitBasicBlock(meeting->getTerminator());
  }
}

}  // namespace treadle::compiler::shader
