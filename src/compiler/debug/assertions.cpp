#include "compiler/debug/debug.hpp"
#include "compiler/passes/bounds/index_checks.hpp"

namespace treadle::compiler::debug {

using namespace llvm;

void check_assertions(Function& kernel) {
  Module& module = *kernel.getParent();
  // The first is the C library's, and the second the dialects'. Both take the condition's text first.
  for (StringRef name : {"__assert_fail", "treadle_fail_assertion"}) {
    Function* failure = module.getFunction(name);
    if (!failure) continue;
    for (User* user : make_early_inc_range(failure->users())) {
      auto* failed = dyn_cast<CallInst>(user);
      if (!failed) continue;
      IRBuilder<> builder(failed);
      Type *word = builder.getInt32Ty(), *wide = builder.getInt64Ty();
      const auto thread = [&](uint32_t axis) {
        return call_builtin(builder, Builtin::thread_id, word, builder.getInt32(axis));
      };
      const FunctionCallee check_index = module.getOrInsertFunction(
          "treadle_check_index", builder.getVoidTy(), builder.getInt1Ty(), word, wide, word, builder.getPtrTy());
      CallInst* check = builder.CreateCall(
          check_index,
          {builder.getFalse(), thread(0), builder.CreateZExt(thread(2), wide), thread(1), failed->getArgOperand(0)});
      check->addFnAttr(Attribute::get(kernel.getContext(), bounds::index_asserts));
      check->setCannotMerge();
      failed->eraseFromParent();
    }
  }
}

}  // namespace treadle::compiler::debug
