// An offset into the argument block does not tell which parameter it was meant for, so until the checks are in, a
// parameter that holds an array is a root of its own.
#include <llvm/IR/ReplaceConstant.h>

#include <algorithm>

#include "compiler/passes/bounds/bounds.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

bool holds_array(const TypeInfo& type) {
  return type.kind == TypeInfo::Kind::array || std::ranges::any_of(type.members, holds_array);
}

}  // namespace

Type* parameter_type(LLVMContext& context, const TypeInfo& parameter) {
  const TypeInfo* element = &parameter;
  while (element->kind == TypeInfo::Kind::array && element->count != 0) element = &element->members.front();
  // The second member keeps an element from being taken for an array of bytes.
  Type* byte = Type::getInt8Ty(context);
  return ArrayType::get(StructType::get(ArrayType::get(byte, element->size - 1), byte), parameter.size / element->size);
}

GlobalVariable* argument_root(Module& module, const TypeInfo& parameter) {
  if (!holds_array(parameter)) return nullptr;
  auto* root = new GlobalVariable(module, parameter_type(module.getContext(), parameter), /*isConstant=*/true,
                                  GlobalValue::ExternalLinkage, nullptr, parameter.name + ".");
  root->setAlignment(std::max(Align(parameter.alignment), commonAlignment(Align(16), parameter.offset)));
  root->addAttribute(argument_attribute, std::to_string(parameter.offset));
  return root;
}

void bounds::remove_argument_roots(Function& function) {
  for (GlobalVariable& root : make_early_inc_range(function.getParent()->globals())) {
    if (!root.hasAttribute(argument_attribute)) continue;
    IRBuilder<> builder(&function.getEntryBlock().front());
    uint64_t offset = std::stoul(root.getAttribute(argument_attribute).getValueAsString().str());
    Value* address = builder.CreatePtrAdd(function.getArg(0), builder.getInt64(offset));
    convertUsersOfConstantsToInstructions(&root);
    root.replaceAllUsesWith(address);
    root.eraseFromParent();
  }
}

}  // namespace treadle::compiler
