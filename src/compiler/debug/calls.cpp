#include <llvm/IR/InstIterator.h>

#include "compiler/debug/debug.hpp"

namespace treadle::compiler::debug {

using namespace llvm;

CallInst* call(IRBuilderBase& builder, StringRef name, ArrayRef<Value*> arguments) {
  Module& module = *builder.GetInsertBlock()->getModule();
  auto* type = FunctionType::get(builder.getVoidTy(), /*isVarArg=*/true);
  CallInst* made = builder.CreateCall(module.getOrInsertFunction(("treadle_debug_" + name).str(), type), arguments);
  made->setDoesNotThrow();
  made->setCannotMerge();
  return made;
}

std::vector<CallInst*> calls(Function& function, StringRef name) {
  std::vector<CallInst*> found;
  for (Instruction& instruction : instructions(function))
    if (is_call(instruction, name)) found.push_back(cast<CallInst>(&instruction));
  return found;
}

}  // namespace treadle::compiler::debug
