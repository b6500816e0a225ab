// WebGPU's implementations add a counter to each loop so that it must end. That second exit keeps drivers from
// unrolling it, and so from starting one turn's loads during the turn before.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/passes/passes.hpp"
#include "compiler/targets/webgpu/passes.hpp"

namespace treadle::compiler::webgpu {
namespace {

// Four turns are what CUDA's compiler takes. A longer body than this hides the delay of its own loads.
constexpr unsigned turns = 4;
constexpr size_t longest_body = 96;

// The loops that are left are those that search for a failed bounds check, or wait for other threads.
bool is_worth_it(const llvm::Loop& loop) {
  if (!loop.isInnermost() || !loop.getExitingBlock() || llvm::hasUnrollTransformation(&loop) != llvm::TM_Unspecified)
    return false;
  size_t size = 0;
  bool works = false;
  for (llvm::BasicBlock* block : loop.blocks())
    for (llvm::Instruction& instruction : *block) {
      const auto* call = dyn_cast<llvm::CallInst>(&instruction);
      if (++size > longest_body || (call && call->isConvergent())) return false;
      works |= instruction.getType()->isFloatTy() || (isa<llvm::LoadInst>(instruction) && !instruction.isAtomic());
    }
  return works;
}

}  // namespace

void unroll_inner_loops(llvm::Function& function) {
  const llvm::LoopInfo loops{llvm::DominatorTree(function)};
  bool any = false;
  for (llvm::Loop* loop : loops.getLoopsInPreorder())
    if (is_worth_it(*loop)) {
      llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.count", turns);
      any = true;
    }
  if (!any) return;
  run_llvm(function, "loop-unroll<O1;no-partial;no-peeling;no-runtime;no-upperbound;full-unroll-max=0>");
  normalize(function);
}

}  // namespace treadle::compiler::webgpu
