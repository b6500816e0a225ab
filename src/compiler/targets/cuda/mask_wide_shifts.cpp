// NVPTX takes `n < 64 ? x << n : 0` for its shift that clamps, but gives that only the low half of `n`.
#include <llvm/IR/InstIterator.h>

#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

void mask_wide_shifts(Function& entry) {
  for (Instruction& shift : instructions(entry))
    if (shift.isShift() && shift.getType()->getScalarSizeInBits() == 64 && !isa<Constant>(shift.getOperand(1)) &&
        any_of(shift.users(), IsaPred<SelectInst>))
      shift.setOperand(1, IRBuilder<>(&shift).CreateAnd(shift.getOperand(1), 63));
}

}  // namespace treadle::compiler::cuda
