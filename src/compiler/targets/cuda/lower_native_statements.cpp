#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Operator.h>

#include "compiler/targets/cuda/cuda.hpp"

namespace treadle::compiler::cuda {

using namespace llvm;

namespace {

std::string register_class(const Type& type) {
  if (type.isFloatingPointTy()) return type.isFloatTy() ? "f" : "d";
  return type.isIntegerTy(16) ? "h" : type.isIntegerTy(32) ? "r" : "l";
}

// A pointer as an address in its own state space.
Value* operand_value(IRBuilder<>& builder, Value* value) {
  if (auto* cast = dyn_cast<AddrSpaceCastOperator>(value)) value = cast->getPointerOperand();
  bool shared = value->getType() == builder.getPtrTy(shared_space);
  return shared ? builder.CreatePtrToInt(value, builder.getInt32Ty()) : value;
}

// Puts the list of registers of each operand in place of its `$N`.
std::string substitute(const CallInst& call, StringRef text, const std::vector<std::string>& registers) {
  std::string result;
  while (!text.empty()) {
    size_t index = 0;
    if (text.consume_front("$$")) {
      result += "$$";
    } else if (text.consume_front("$")) {
      if (text.consumeInteger(10, index) || index >= registers.size())
        fail(call, "a native statement names an operand that it lacks");
      result += registers[index];
    } else {
      result += text.front();
      text = text.drop_front();
    }
  }
  return result;
}

void lower(CallInst& call) {
  NativeStatement statement = native_statement(call);
  // This directive belongs to the entry's heading.
  if (StringRef size = statement.text; size.consume_front(".reqnctapercluster ")) {
    call.getFunction()->addFnAttr("nvvm.cluster_dim", size);
    call.eraseFromParent();
    return;
  }
  IRBuilder<> builder(&call);
  auto* results = dyn_cast<StructType>(call.getType());
  unsigned output_count = results ? results->getNumElements() : 0;
  // Inline assembly numbers all its outputs first; a value both read and written is an input tied to its output.
  std::vector<std::string> outputs, inputs, registers;
  std::vector<Value*> arguments;
  std::vector<Type*> types;
  for (const NativeStatement::Operand& operand : statement.operands) {
    std::vector<std::string> names;
    for (unsigned i = 0; i < operand.count; ++i) {
      names.push_back("$" + utostr(operand.writes ? outputs.size() : output_count + inputs.size()));
      if (operand.reads) {
        arguments.push_back(operand_value(builder, call.getArgOperand(arguments.size())));
        types.push_back(arguments.back()->getType());
        inputs.push_back(operand.writes ? utostr(outputs.size()) : register_class(*types.back()));
      }
      if (operand.writes) outputs.push_back("=" + register_class(*operand.type));
    }
    registers.push_back(join(names, ", "));
  }
  append_range(outputs, inputs);
  outputs.emplace_back("~{memory}");
  Type* result = output_count == 1 ? results->getElementType(0) : call.getType();
  CallInst* assembly =
      builder.CreateCall(InlineAsm::get(FunctionType::get(result, types, false),
                                        substitute(call, statement.text, registers), join(outputs, ","), true),
                         arguments);
  assembly->setConvergent();
  assembly->setDoesNotThrow();
  if (results)
    call.replaceAllUsesWith(output_count == 1 ? builder.CreateInsertValue(PoisonValue::get(results), assembly, 0)
                                              : assembly);
  call.eraseFromParent();
}

}  // namespace

void lower_native_statements(Function& entry) {
  for (CallInst* call : calls_of(entry, Builtin::native)) lower(*call);
}

}  // namespace treadle::compiler::cuda
