#include "compiler/targets/shader/departures.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler::shader {
namespace {

constexpr uint32_t never = ~0U;

}  // namespace

Departures::Departures(llvm::Function& function, uint32_t threads, bool counted)
    : function_(function), threads_(threads) {
  llvm::IRBuilder<> builder(function.getEntryBlock().getTerminator());
  present_ = builder.CreateAlloca(builder.getInt1Ty(), nullptr, "present");
  passed_ = builder.CreateAlloca(builder.getInt32Ty(), nullptr, "passed");
  builder.CreateStore(builder.getTrue(), present_);
  builder.CreateStore(builder.getInt32(0), passed_);
  if (!counted) return;
  llvm::Type* type = llvm::ArrayType::get(builder.getInt32Ty(), 2);
  auto* words = new llvm::GlobalVariable(*function.getParent(), type, false, llvm::GlobalValue::InternalLinkage,
                                         llvm::UndefValue::get(type), "departures");
  words->setSection(shared_section);
  gone_ = words;
  last_ = builder.CreatePtrAdd(words, builder.getInt64(4));
  builder.CreateStore(builder.getInt32(0), gone_)->setOrdering(llvm::AtomicOrdering::Monotonic);
  builder.CreateStore(builder.getInt32(never), last_)->setOrdering(llvm::AtomicOrdering::Monotonic);
  call_builtin(builder, Builtin::barrier, builder.getVoidTy());
}

void Departures::branch(llvm::BasicBlock* block, llvm::BasicBlock* present, llvm::BasicBlock* gone) const {
  if (llvm::Instruction* terminator = block->getTerminator()) terminator->eraseFromParent();
  llvm::IRBuilder<> builder(block);
  builder.CreateCondBr(builder.CreateLoad(builder.getInt1Ty(), present_), present, gone);
}

llvm::BasicBlock* Departures::depart(llvm::BasicBlock* next) const {
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(function_.getContext(), "depart", &function_));
  builder.CreateStore(builder.getFalse(), present_);
  if (gone_) {
    llvm::Value* earlier = builder.CreateAtomicRMW(llvm::AtomicRMWInst::Add, gone_, builder.getInt32(1), {},
                                                   llvm::AtomicOrdering::Monotonic);
    llvm::Value* passed = builder.CreateLoad(builder.getInt32Ty(), passed_);
    llvm::Value* is_last = builder.CreateICmpEQ(earlier, builder.getInt32(threads_ - 1));
    builder.CreateAtomicRMW(llvm::AtomicRMWInst::UMin, last_,
                            builder.CreateSelect(is_last, passed, builder.getInt32(never)), {},
                            llvm::AtomicOrdering::Monotonic);
  }
  return builder.CreateBr(next)->getParent();
}

// The last thread may return while others make this test. It then writes a count equal to theirs, so that they all
// decide alike whether they see it or not.
void Departures::stop_when_all_gone(llvm::BasicBlock* block) const {
  llvm::IRBuilder<> builder(block->getTerminator());
  llvm::Value* passed = builder.CreateAdd(builder.CreateLoad(builder.getInt32Ty(), passed_), builder.getInt32(1));
  builder.CreateStore(passed, passed_);
  llvm::BasicBlock* onward = block->splitBasicBlock(block->getTerminator());
  builder.SetInsertPoint(llvm::BasicBlock::Create(function_.getContext(), "all_gone", &function_));
  branch(block, onward, builder.GetInsertBlock());
  llvm::LoadInst* last = builder.CreateLoad(builder.getInt32Ty(), last_);
  last->setOrdering(llvm::AtomicOrdering::Monotonic);
  auto* exit = llvm::BasicBlock::Create(function_.getContext(), "exit", &function_);
  builder.CreateCondBr(builder.CreateICmpULT(last, passed), exit, onward);
  llvm::IRBuilder<>(exit).CreateRetVoid();
}

void Departures::poll(uint32_t period) const {
  llvm::removeUnreachableBlocks(function_);
  run_llvm(function_, "loop-simplify");
  const llvm::LoopInfo loops{llvm::DominatorTree(function_)};
  llvm::SetVector<llvm::Loop*> repeating;
  for (llvm::CallInst* barrier : calls_of(function_, Builtin::barrier))
    for (llvm::Loop* loop = loops.getLoopFor(barrier->getParent()); loop; loop = loop->getParentLoop())
      repeating.insert(loop);

  std::vector<llvm::Instruction*> due;
  for (llvm::Loop* loop : repeating) {
    llvm::IRBuilder<> builder(loop->getHeader(), loop->getHeader()->getFirstNonPHIIt());
    llvm::PHINode* before = builder.CreatePHI(builder.getInt32Ty(), 2);
    llvm::Value* turns = builder.CreateAdd(before, builder.getInt32(1));
    for (llvm::BasicBlock* from : llvm::predecessors(loop->getHeader()))
      before->addIncoming(loop->contains(from) ? turns : builder.getInt32(0), from);
    due.push_back(cast<llvm::Instruction>(builder.CreateIsNull(builder.CreateAnd(turns, period - 1))));
  }
  for (llvm::Instruction* is_due : due) {
    llvm::Instruction* asked = llvm::SplitBlockAndInsertIfThen(is_due, is_due->getNextNode(), false);
    llvm::IRBuilder<> builder(asked);
    llvm::LoadInst* gone = builder.CreateLoad(builder.getInt32Ty(), gone_);
    gone->setOrdering(llvm::AtomicOrdering::Monotonic);
    llvm::Value* agreed = call_builtin(builder, Builtin::agree, builder.getInt32Ty(), gone);
    llvm::Instruction* end =
        llvm::SplitBlockAndInsertIfThen(builder.CreateICmpEQ(agreed, builder.getInt32(threads_)), asked, true);
    llvm::ReplaceInstWithInst(end, llvm::ReturnInst::Create(function_.getContext()));
  }
}

}  // namespace treadle::compiler::shader
