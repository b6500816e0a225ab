#include <llvm/IR/InstIterator.h>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/thread_number.hpp"
#include "compiler/targets/shader/legalize.hpp"

namespace treadle::compiler::shader {

void fold_subgroups(llvm::Function& function, const std::array<uint32_t, 3>& group_size) {
  for (llvm::Instruction& call : llvm::make_early_inc_range(llvm::instructions(function))) {
    const std::optional<Builtin> builtin = builtin_of(call);
    if (!builtin) continue;
    llvm::IRBuilder<> builder(&call);
    const auto position = [&](uint32_t axis) { return call_local_id(builder, axis); };
    switch (*builtin) {
      case Builtin::subgroup_size: call.replaceAllUsesWith(builder.getInt32(1)); break;
      case Builtin::subgroup_lane: call.replaceAllUsesWith(builder.getInt32(0)); break;
      case Builtin::subgroup_id: call.replaceAllUsesWith(thread_number(builder, group_size, position)); break;
      case Builtin::shuffle: call.replaceAllUsesWith(call.getOperand(0)); break;
      case Builtin::ballot: call.replaceAllUsesWith(builder.CreateZExt(call.getOperand(0), call.getType())); break;
      case Builtin::reduce:
      case Builtin::scan: call.replaceAllUsesWith(call.getOperand(1)); break;
      case Builtin::subgroup_barrier: break;
      default: continue;
    }
    call.eraseFromParent();
  }
  run_llvm(function, "instsimplify");
}

}  // namespace treadle::compiler::shader
