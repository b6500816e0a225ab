#include "compiler/passes/bounds/index_checks.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler::bounds {

using namespace llvm;

bool is_index_check(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  const Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->getName().split('.').first == "treadle_check_index";
}

std::vector<CallInst*> index_checks(Function& function) {
  std::vector<CallInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (is_index_check(instruction)) calls.push_back(cast<CallInst>(&instruction));
  return calls;
}

void name_index_checks(Function& function) {
  for (CallInst* call : index_checks(function)) {
    StringRef name;
    if (!getConstantStringInfo(call->getArgOperand(index_size + 1), name))
      fail(*call, "the name given to check_index is not a constant");
    IRBuilder<> builder(call);
    const SmallVector<Value*> operands(drop_end(call->args()));
    auto* type = FunctionType::get(builder.getVoidTy(), call->getFunctionType()->params().drop_back(), false);
    CallInst* named =
        builder.CreateCall(function.getParent()->getOrInsertFunction("treadle_check_index.named", type), operands);
    // It may not return, which keeps the accesses that it guards after it.
    named->setDoesNotThrow();
    named->setOnlyAccessesInaccessibleMemory();
    named->addFnAttr(Attribute::get(function.getContext(), index_name, name));
    if (call->hasFnAttr(index_asserts)) {
      named->addFnAttr(call->getFnAttr(index_asserts));
      named->setCannotMerge();
    }
    call->eraseFromParent();
  }
}

void check_indices(const Unit& unit) {
  const std::vector<CallInst*> calls = index_checks(unit.function);
  if (calls.empty()) return;
  Reporter reporter(unit);
  for (CallInst* call : calls) reporter.guard_index(*call);
  run_llvm(unit.function, "early-cse,instsimplify,adce");
  normalize(unit.function);
}

}  // namespace treadle::compiler::bounds
