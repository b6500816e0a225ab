#include "compiler/diagnostics.hpp"

#include <fmt/format.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <treadle/error.hpp>

#include "compiler/hub.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral library_files = "treadle.library_files";

bool is_users(const Module& module, const DILocation& location) {
  return location.getLine() != 0 && !is_library_file(module, location.getFilename());
}

// Optimisation drops the line of an instruction that it moves or merges; its users or neighbours still have theirs.
const DILocation* nearest_location(const Instruction& instruction) {
  auto line_of = [](const Instruction& candidate) -> const DILocation* {
    const DILocation* location = candidate.getDebugLoc().get();
    return location && (location->getLine() || location->getInlinedAt()) ? location : nullptr;
  };
  if (const DILocation* own = line_of(instruction)) return own;
  for (const Value* operand : instruction.operand_values())
    if (const auto* source = dyn_cast<Instruction>(operand); source && line_of(*source)) return line_of(*source);
  for (const User* user : instruction.users())
    if (const DILocation* location = line_of(*cast<Instruction>(user))) return location;
  for (const Instruction* next = &instruction; next; next = next->getNextNode())
    if (line_of(*next)) return line_of(*next);
  return nullptr;
}

// A kernel that lies wholly in a library has no line of the user's; its own outermost line serves.
const DILocation* users_location(const Instruction& instruction) {
  const DILocation* location = nearest_location(instruction);
  while (location && location->getInlinedAt() && !is_users(*instruction.getModule(), *location))
    location = location->getInlinedAt();
  return location;
}

std::string position(const DILocation& location) {
  return fmt::format("{}:{}:{}", location.getFilename().str(), location.getLine(), location.getColumn());
}

}  // namespace

void mark_library_file(Module& module, StringRef file) {
  LLVMContext& context = module.getContext();
  module.getOrInsertNamedMetadata(library_files)->addOperand(MDNode::get(context, MDString::get(context, file)));
}

bool is_library_file(const Module& module, StringRef file) {
  const NamedMDNode* files = module.getNamedMetadata(library_files);
  return files && any_of(files->operands(), [&](const MDNode* known) {
           return cast<MDString>(known->getOperand(0))->getString() == file;
         });
}

std::string source_name(StringRef symbol) {
  // Clang calls the initial value of a local array "__const.FUNCTION.NAME".
  if (symbol.consume_front("__const.")) return symbol.split('.').second.split('.').first.str();
  std::string name = demangle(symbol);
  // A static local is "FUNCTION(PARAMETERS)::NAME".
  size_t scope = name.rfind("::");
  return scope == std::string::npos || name.back() == '>' || name.back() == ')' ? name : name.substr(scope + 2);
}

SourceLine source_line(const Instruction& instruction) {
  const DILocation* location = users_location(instruction);
  return location ? SourceLine{location->getFilename().str(), location->getLine()} : SourceLine{};
}

void fail(const Instruction& at, const std::string& message) {
  const DILocation* user = users_location(at);
  std::string text =
      fmt::format("{}: error: {}", user ? position(*user) : at.getModule()->getSourceFileName(), message);
  // Of the calls within a library, only the one that the user made says anything to them.
  const DILocation* first = nearest_location(at);
  if (user && is_users(*at.getModule(), *user))
    while (first != user && first->getInlinedAt() != user) first = first->getInlinedAt();
  for (const DILocation* frame = first; frame; frame = frame->getInlinedAt())
    text += fmt::format("\n{}: note: {} '{}'", position(*frame), frame == first ? "in" : "called from",
                        frame->getScope()->getSubprogram()->getName().str());
  throw CompileError(text);
}

}  // namespace treadle::compiler
