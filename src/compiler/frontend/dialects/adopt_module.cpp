#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/TargetParser/Host.h>

#include "compiler/frontend/dialects/dialects.hpp"
#include "compiler/hub.hpp"

namespace treadle::compiler::dialects {

using namespace llvm;

namespace {

void make_shared(GlobalVariable& variable) {
  variable.setSection(shared_section);
  variable.setInitializer(Constant::getNullValue(variable.getValueType()));
}

void adopt_variables(Module& module, const StringSet<>& for_host) {
  for (GlobalVariable& variable : make_early_inc_range(module.globals())) {
    variable.setExternallyInitialized(false);
    auto* array = dyn_cast<ArrayType>(variable.getValueType());
    if (for_host.contains(variable.getName())) {
      variable.setInitializer(nullptr);
      variable.setLinkage(GlobalValue::ExternalLinkage);
      variable.setConstant(false);
    } else if (variable.hasInitializer() && isa<UndefValue>(variable.getInitializer()) && !variable.isConstant()) {
      // That is how clang leaves `__shared__` and `local`. It calls the latter KERNEL.NAME.
      make_shared(variable);
      if (StringRef name = variable.getName().split('.').second; !name.empty() && !isDigit(name[0]))
        variable.setName(name.str() + ".");
    } else if (variable.isDeclaration() && !variable.isConstant() && array && array->getNumElements() == 0 &&
               variable.getName() != dynamic_shared_name) {
      // Every `extern __shared__` array is the same memory.
      variable.replaceAllUsesWith(
          module.getOrInsertGlobal(dynamic_shared_name, ArrayType::get(Type::getInt8Ty(module.getContext()), 0)));
      variable.eraseFromParent();
    }
  }
}

// MSL's `threadgroup` marks a variable in workgroup memory, and also a pointer to one.
void read_annotation(IntrinsicInst& annotation) {
  auto* local = dyn_cast<AllocaInst>(annotation.getArgOperand(0));
  StringRef text;
  getConstantStringInfo(annotation.getArgOperand(1), text);
  if (!annotation.use_empty()) annotation.replaceAllUsesWith(annotation.getArgOperand(0));
  annotation.eraseFromParent();
  if (!local || text != "treadle.shared") return;
  Type* element = local->getAllocatedType();
  while (element->isArrayTy()) element = element->getArrayElementType();
  if (element->isPointerTy()) return;
  auto* variable = new GlobalVariable(*local->getModule(), local->getAllocatedType(), /*isConstant=*/false,
                                      GlobalValue::InternalLinkage, nullptr, local->getName() + ".");
  make_shared(*variable);
  variable->setAlignment(local->getAlign());
  replace(*local, variable);
}

}  // namespace

void adopt_module(Module& module, const StringSet<>& variables) {
  Triple host(sys::getDefaultTargetTriple());
  module.setTargetTriple(host);
  module.setDataLayout(host.computeDataLayout());
  adopt_variables(module, variables);
  std::vector<IntrinsicInst*> annotations;
  for (Function& function : module) {
    function.setCallingConv(CallingConv::C);
    for (Instruction& instruction : instructions(function)) {
      instruction.setMetadata(LLVMContext::MD_fpmath, nullptr);
      if (auto* call = dyn_cast<CallInst>(&instruction)) call->setCallingConv(CallingConv::C);
      if (auto* call = dyn_cast<IntrinsicInst>(&instruction);
          call && is_contained({Intrinsic::var_annotation, Intrinsic::ptr_annotation}, call->getIntrinsicID()))
        annotations.push_back(call);
    }
  }
  for (IntrinsicInst* annotation : annotations) read_annotation(*annotation);
}

}  // namespace treadle::compiler::dialects
