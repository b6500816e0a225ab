#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

void normalize(Function& function) {
  // A switch may test an odd width, and the passes below visit only the blocks that can be reached.
  run_llvm(function, "lower-switch");
  removeUnreachableBlocks(function);
  // Each of these can leave work for those after it, and none for those before, but for the struct of an expanded
  // overflow test and the vectors of an intrinsic, which is why scalarising is repeated.
  scalarize(function);
  expand_intrinsics(function);
  scalarize(function);
  split_accesses(function);
  resolve_pointers(function);
  scalarize(function);
  lower_halves(function);
  widen_integers(function);
  for (BasicBlock& block : function)
    if (isa<UnreachableInst>(block.getTerminator())) {
      block.getTerminator()->eraseFromParent();
      IRBuilder<>(&block).CreateRetVoid();
    }
  run_llvm(function, "dce,fix-irreducible,mergereturn,loop-simplify");
}

}  // namespace treadle::compiler
