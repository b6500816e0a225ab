#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/frontend/dialects/dialects.hpp"
#include "compiler/hub.hpp"

namespace treadle::compiler::dialects {

using namespace llvm;

namespace {

// An operand of treadle/kernel/native.hpp.
struct Operand {
  char direction;
  Type* type;
  Value* input = nullptr;
};

// Puts `texts[N]` in place of each `$N` and `${N:modifier}`.
std::string substitute(StringRef text, const std::vector<std::string>& texts) {
  std::string result;
  while (!text.empty()) {
    size_t index = 0;
    bool braced = text.starts_with("${");
    if (StringRef rest = text.drop_front(1 + braced);
        text[0] == '$' && !rest.consumeInteger(10, index) && index < texts.size()) {
      result += texts[index];
      text = braced ? rest.split('}').second : rest;
    } else if (text.consume_front("%%")) {
      // Clang leaves these doubled in a statement without operands.
      result += '%';
    } else {
      size_t length = text.starts_with("$$") ? 2 : 1;
      result += text.take_front(length);
      text = text.drop_front(length);
    }
  }
  return result;
}

// Lists the operands, outputs first, and returns the text in terms of them.
std::string read_operands(CallInst& call, std::vector<Operand>& operands) {
  auto& assembly = *cast<InlineAsm>(call.getCalledOperand());
  auto* outputs = dyn_cast<StructType>(call.getType());
  std::vector<std::string> texts;
  unsigned next_input = 0;
  for (const InlineAsm::ConstraintInfo& constraint : assembly.ParseConstraints()) {
    if (constraint.Type == InlineAsm::isClobber) continue;
    if (constraint.isIndirect) fail(call, "inline PTX cannot have an operand in memory");
    size_t index = operands.size();
    if (constraint.Type == InlineAsm::isOutput) {
      operands.push_back({'>', outputs ? outputs->getElementType(index) : call.getType()});
    } else if (Value* input = call.getArgOperand(next_input++); to_integer(constraint.Codes[0], index)) {
      operands[index] = {'+', operands[index].type, input};
    } else if (constraint.Codes[0] == "n" && isa<ConstantInt>(input)) {
      texts.push_back(std::to_string(cast<ConstantInt>(input)->getSExtValue()));
      continue;
    } else {
      operands.push_back({'<', input->getType(), input});
    }
    texts.push_back(fmt::format("${}", index));
  }
  return substitute(assembly.getAsmString(), texts);
}

void lower(CallInst& call) {
  std::vector<Operand> operands;
  std::string text = read_operands(call, operands), signature;
  // An empty statement only keeps the compiler from moving accesses.
  IRBuilder<> builder(&call);
  if (operands.empty() && StringRef(text).trim().empty()) {
    call_builtin(builder, Builtin::group_fence, builder.getVoidTy());
    return;
  }
  Module& module = *call.getModule();
  BasicBlock& entry = call.getFunction()->getEntryBlock();
  std::vector<Value*> arguments(2);
  for (const Operand& operand : operands) {
    Type* type = operand.type;
    uint64_t bytes = module.getDataLayout().getTypeStoreSize(type);
    if (bytes < 2 || bytes > 8) fail(call, "an operand of inline PTX must have 16, 32 or 64 bits");
    signature += fmt::format("{}{}{}1,", operand.direction,
                             type->isPointerTy()                       ? 'p'
                             : type->isFloatTy() || type->isDoubleTy() ? 'f'
                                                                       : 'i',
                             bytes);
    arguments.push_back(IRBuilder<>(&entry, entry.begin()).CreateAlloca(type));
    if (operand.input) builder.CreateStore(operand.input, arguments.back());
  }
  arguments[0] = builder.CreateGlobalString(text);
  arguments[1] = builder.CreateGlobalString(signature);
  builder.CreateCall(module.getFunction("treadle_needs_ptx"));
  auto* variadic = FunctionType::get(builder.getVoidTy(), {builder.getPtrTy(), builder.getPtrTy()}, true);
  builder.CreateCall(module.getOrInsertFunction("treadle_native", variadic), arguments);
  if (call.getType()->isVoidTy()) return;
  Value* result = PoisonValue::get(call.getType());
  for (auto [index, operand] : enumerate(operands)) {
    if (operand.direction == '<') break;
    Value* output = builder.CreateLoad(operand.type, arguments[2 + index]);
    result = call.getType()->isStructTy() ? builder.CreateInsertValue(result, output, index) : output;
  }
  call.replaceAllUsesWith(result);
}

}  // namespace

void lower_inline_ptx(Module& module) {
  for (Function& function : module)
    for (Instruction& instruction : make_early_inc_range(instructions(function)))
      if (auto* call = dyn_cast<CallInst>(&instruction); call && call->isInlineAsm()) {
        lower(*call);
        call->eraseFromParent();
      }
}

}  // namespace treadle::compiler::dialects
