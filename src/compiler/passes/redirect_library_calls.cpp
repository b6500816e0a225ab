#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// The C function that an instruction stands for, or nothing.
std::string c_name(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  const Function* callee = call ? call->getCalledFunction() : nullptr;
  if (callee && !callee->isIntrinsic()) return callee->isDeclaration() ? callee->getName().str() : "";
  if (!callee && instruction.getOpcode() != Instruction::FRem) return "";
  Type* type = instruction.getOperand(0)->getType();
  if (!type->isFloatTy() && !type->isDoubleTy()) return "";
  // "llvm.exp.f32" is `expf`.
  StringRef name = callee ? callee->getName().split('.').second.split('.').first : "fmod";
  return name.str() + (type->isFloatTy() ? "f" : "");
}

Function* portable_definition(const Instruction& instruction) {
  std::string name = c_name(instruction);
  for (const char* prefix : {"treadle_math_", "treadle_libc_"})
    if (Function* definition = name.empty() ? nullptr : instruction.getModule()->getFunction(prefix + name))
      return definition;
  return nullptr;
}

// `frexp` and `modf` give their second result through a pointer, and their intrinsics in a struct.
Value* call_with_second_result(IRBuilder<>& builder, Function& definition, Value* argument, StructType& results) {
  BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  Value* second = IRBuilder<>(&entry, entry.begin()).CreateAlloca(results.getElementType(1));
  Value* pair =
      builder.CreateInsertValue(PoisonValue::get(&results), builder.CreateCall(&definition, {argument, second}), 0);
  return builder.CreateInsertValue(pair, builder.CreateLoad(results.getElementType(1), second), 1);
}

}  // namespace

void redirect_library_calls(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    Function* definition = portable_definition(instruction);
    if (!definition) continue;
    IRBuilder<> builder(&instruction);
    auto* call = dyn_cast<CallInst>(&instruction);
    SmallVector<Value*> arguments(call ? call->args() : instruction.operands());
    Value* result = nullptr;
    if (isa<IntrinsicInst>(instruction) && instruction.getType()->isStructTy())
      result = call_with_second_result(builder, *definition, arguments[0], *cast<StructType>(instruction.getType()));
    else if (equal(map_range(arguments, [](Value* value) { return value->getType(); }),
                   definition->getFunctionType()->params()) &&
             instruction.getType() == definition->getReturnType())
      result = builder.CreateCall(definition, arguments);
    if (result) replace(instruction, result);
  }
}

}  // namespace treadle::compiler
