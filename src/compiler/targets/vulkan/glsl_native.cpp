// Native statements in GLSL: see treadle/kernel/native.hpp.
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/targets/vulkan/glsl.hpp"

namespace treadle::compiler::vulkan {
namespace {

// The variable that a handle stands for, or the array that a pointer is in.
std::string variable_of(const llvm::CallInst& call, llvm::StringRef operand) {
  if (operand.contains(',')) return operand.split(',').first.str();
  if (!operand.consume_back("u") || !llvm::all_of(operand, llvm::isDigit))
    fail(call, "which native variable this is must be known at compile time");
  return "native" + operand.str();
}

std::string expand(const llvm::CallInst& call, llvm::StringRef text, Operands operands) {
  std::string expanded;
  for (llvm::StringRef rest = text; !rest.empty();) {
    const llvm::StringRef plain = rest.take_until([](char letter) { return letter == '$'; });
    expanded += plain;
    rest = rest.drop_front(plain.size());
    if (!rest.consume_front("$")) break;
    if (rest.consume_front("$")) {
      expanded += '$';
      continue;
    }
    const bool names_variable = rest.consume_front("&");
    size_t index = 0;
    if (rest.consumeInteger(10, index) || index >= operands.size())
      fail(call, "a native statement names an operand that it does not have");
    const std::string& operand = operands[index];
    expanded += names_variable ? variable_of(call, operand) : operand;
  }
  return expanded;
}

}  // namespace

// A handle becomes a constant, so that it still names its variable after any change to the control flow.
std::string declare_native_variables(llvm::Function& function) {
  std::string declarations;
  uint32_t count = 0;
  for (llvm::CallInst* call : calls_of(function, Builtin::native)) {
    const NativeStatement statement = native_statement(*call);
    llvm::StringRef type = statement.text;
    if (!type.consume_front("#variable ")) continue;
    declarations += fmt::format("  {} native{};\n", type.str(), count);
    for (llvm::User* handle : llvm::make_early_inc_range(call->users()))
      replace(*cast<llvm::Instruction>(handle), llvm::ConstantInt::get(handle->getType(), count));
    call->eraseFromParent();
    ++count;
  }
  return declarations;
}

std::string Glsl::native(const llvm::CallInst& call, Operands operands) {
  const NativeStatement statement = native_statement(call);
  const std::string expanded = expand(call, statement.text, operands);
  std::string text;
  for (llvm::StringRef line : llvm::split(expanded, '\n')) {
    if (line.consume_front("#extension ")) {
      extension(line.str());
      if (line == "GL_EXT_bfloat16") unit_.require(Feature::cooperative_bf16, call);
    } else if (line.consume_front("#global ")) {
      global(line.str());
    } else if (line.consume_front("#start ")) {
      if (!llvm::StringRef(start_).contains(line)) start_ += fmt::format("  {{ {} }}\n", line.str());
    } else {
      text += line.str() + " ";
    }
  }
  return llvm::StringRef(text).trim().empty() ? "" : "{ " + text + "}";
}

}  // namespace treadle::compiler::vulkan
