// Native statements in GLSL: see treadle/kernel/native.hpp.
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/targets/vulkan/glsl.hpp"

namespace treadle::compiler::vulkan {

// A handle becomes a constant, so that it still names its variable after any change to the control flow.
void Glsl::declare_native_variables() {
  uint32_t count = 0;
  for (llvm::CallInst* call : calls_of(unit_.function, Builtin::native)) {
    const NativeStatement statement = native_statement(*call);
    llvm::StringRef type = statement.text;
    if (!type.consume_front("#variable ")) continue;
    native_variables_ += fmt::format("  {} native{};\n", type.str(), count);
    for (llvm::User* handle : llvm::make_early_inc_range(call->users())) {
      handle->replaceAllUsesWith(llvm::ConstantInt::get(handle->getType(), count));
      cast<llvm::Instruction>(handle)->eraseFromParent();
    }
    call->eraseFromParent();
    ++count;
  }
}

std::string Glsl::native(const llvm::CallInst& call, Operands operands) {
  const NativeStatement statement = native_statement(call);
  std::string text;
  for (llvm::StringRef line : llvm::split(statement.text, '\n')) {
    if (line.consume_front("#extension ")) {
      extension(line.str());
      if (line == "GL_EXT_bfloat16") unit_.require(Feature::cooperative_bf16, call);
    } else if (line.consume_front("#global ")) {
      global(line.str());
    } else {
      text += line.str() + " ";
    }
  }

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
    llvm::StringRef operand = operands[index];
    if (names_variable && !(operand.consume_back("u") && llvm::all_of(operand, llvm::isDigit)))
      fail(call, "which native variable this is must be known at compile time");
    expanded += (names_variable ? "native" : "") + operand.str();
  }
  return llvm::StringRef(expanded).trim().empty() ? "" : "{ " + expanded + "}";
}

}  // namespace treadle::compiler::vulkan
