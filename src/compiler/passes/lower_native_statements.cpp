#include <llvm/Analysis/ValueTracking.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

Attribute text_attribute(const CallInst& call, unsigned index, StringRef name) {
  StringRef text;
  if (!getConstantStringInfo(call.getArgOperand(index), text))
    fail(call, "a native statement's text is not a constant");
  return Attribute::get(call.getContext(), name, text);
}

void lower(CallInst& call) {
  Attribute text = text_attribute(call, 0, native_text), signature = text_attribute(call, 1, native_signature);
  call.addFnAttr(text);
  call.addFnAttr(signature);
  IRBuilder<> builder(&call);
  std::vector<Value*> inputs, destinations;
  std::vector<Type*> outputs;
  for (auto [index, operand] : enumerate(native_statement(call).operands))
    for (unsigned i = 0; i < operand.count; ++i) {
      Value* address = builder.CreateConstGEP1_64(operand.type, call.getArgOperand(2 + index), i);
      if (operand.reads) inputs.push_back(builder.CreateLoad(operand.type, address));
      if (!operand.writes) continue;
      destinations.push_back(address);
      outputs.push_back(operand.type);
    }
  Type* result = outputs.empty() ? builder.getVoidTy() : StructType::get(call.getContext(), outputs);
  CallInst* statement = call_builtin(builder, Builtin::native, result, inputs);
  statement->addFnAttr(text);
  statement->addFnAttr(signature);
  // Two statements of one type differ only in these attributes, and must not be merged into one call.
  statement->setCannotMerge();
  for (auto [index, address] : enumerate(destinations))
    builder.CreateStore(builder.CreateExtractValue(statement, index), address);
  call.eraseFromParent();
}

}  // namespace

void lower_native_statements(Module& module) {
  Function* variadic = module.getFunction("treadle_native");
  if (!variadic) return;
  for (User* user : make_early_inc_range(variadic->users())) lower(*cast<CallInst>(user));
}

}  // namespace treadle::compiler
