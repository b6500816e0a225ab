// Where failed bounds checks share a report, the assembler has a warp's lanes wait for each other before it. That
// slows every branch on the way there, and a lane that waits has not left, so a barrier would wait for it in turn.
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

void exit_at_faults(Function& kernel) {
  const auto users = kernel.getArg(bounds::claim_parameter)->users();
  const auto claim = find_if(users, IsaPred<AtomicCmpXchgInst>);
  if (claim == users.end()) return;
  BasicBlock* report = cast<Instruction>(*claim)->getParent();
  BasicBlock *write = report->getTerminator()->getSuccessor(0), *end = report->getTerminator()->getSuccessor(1);
  for (BasicBlock* fault : to_vector(predecessors(report))) {
    IRBuilder<> builder(BasicBlock::Create(kernel.getContext(), "leave", &kernel));
    builder.CreateIntrinsic(Intrinsic::nvvm_exit, {});
    builder.CreateUnreachable();
    ValueToValueMapTy copies;
    SmallVector<BasicBlock*> blocks{CloneBasicBlock(report, copies, "", &kernel),
                                    CloneBasicBlock(write, copies, "", &kernel)};
    copies[write] = blocks[1];
    copies[end] = builder.GetInsertBlock();
    for (PHINode& phi : report->phis()) {
      cast<Instruction>(copies[&phi])->eraseFromParent();
      copies[&phi] = phi.getIncomingValueForBlock(fault);
    }
    remapInstructionsInBlocks(blocks, copies);
    fault->getTerminator()->replaceSuccessorWith(report, blocks[0]);
  }
  DeleteDeadBlocks({report, write});
}

}  // namespace treadle::compiler::cuda
