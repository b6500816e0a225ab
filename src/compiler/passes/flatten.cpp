#include <llvm/IR/InstIterator.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/debug/debug.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/limits.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// Each round resolves one more level of calls through pointers; a chain longer than this is taken for a cycle.
constexpr int max_rounds = 16;

constexpr StringLiteral stated_alignment = "treadle.alignment";

std::vector<CallInst*> inlinable_calls(Function& function) {
  std::vector<CallInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallInst>(&instruction))
      if (call->getCalledFunction() && !call->getCalledFunction()->isDeclaration() &&
          !call->hasMetadata(recursive_call))
        calls.push_back(call);
  return calls;
}

void mark_recursive(CallInst& call) { call.setMetadata(recursive_call, MDNode::get(call.getContext(), {})); }

// A reference to a vector says that it is aligned, and an access to one element of it does not. Inlining would lose
// that.
void assume_alignments(CallInst& call) {
  for (Use& argument : call.args())
    if (Align stated = call.getParamAlign(argument.getOperandNo()).valueOrOne();
        stated >= 4 && !call.isByValArgument(argument.getOperandNo()) && !isa<AllocaInst, Constant>(argument))
      IRBuilder<>(&call)
          .CreateAlignmentAssumption(call.getDataLayout(), argument, stated.value())
          ->setMetadata(stated_alignment, MDNode::get(call.getContext(), {}));
}

// Moves what was assumed to the accesses themselves.
void settle_alignments(Function& function) {
  auto is_assumption = [](const Instruction& instruction) { return instruction.hasMetadata(stated_alignment); };
  if (none_of(instructions(function), is_assumption)) return;
  run_llvm(function, "infer-alignment");
  for (Instruction& instruction : make_early_inc_range(instructions(function)))
    if (is_assumption(instruction)) instruction.eraseFromParent();
}

// Works from the leaves up, so that each function is tidied once however often it is inlined.
class Flattener {
 public:
  void inline_calls(Function& function) {
    active_.insert(&function);
    size_t size = function.getInstructionCount();
    for (CallInst* call : inlinable_calls(function)) {
      Function& callee = *call->getCalledFunction();
      if (active_.contains(&callee)) {
        mark_recursive(*call);
        continue;
      }
      if (active_.size() > max_call_depth)
        fail(*call, "calls nest more than " + std::to_string(max_call_depth) + " deep");
      if (done_.insert(&callee).second) inline_calls(callee);
      size += callee.getInstructionCount();
      if (size > max_instructions)
        fail(*call, "the kernel has more than " + std::to_string(max_instructions) +
                        " instructions once every call is inlined");
    }
    for (CallInst* call : inlinable_calls(function)) {
      const Function& callee = *call->getCalledFunction();
      assume_alignments(*call);
      InlineFunctionInfo inlined;
      InlineResult result = InlineFunction(*call, inlined, false, nullptr, false);
      if (!result.isSuccess())
        fail(*call, "cannot inline '" + source_name(callee.getName()) + "': " + result.getFailureReason());
    }
    promote_locals(function);
    run_llvm(function, "early-cse,simplifycfg");
    settle_alignments(function);
    active_.erase(&function);
  }

 private:
  SmallPtrSet<Function*, 16> active_, done_;
};

bool has_barrier(Module& module) {
  return any_of(module, [](Function& function) {
    std::optional<Builtin> builtin = builtin_of(function);
    return builtin && !function.onlyAccessesInaccessibleMemory() && !function.use_empty();
  });
}

void prepare(Module& module, ArrayRef<Function*> entries) {
  for (StringRef name : {"llvm.global.annotations", "llvm.global_ctors", "llvm.used", "llvm.compiler.used"})
    if (GlobalVariable* list = module.getNamedGlobal(name)) list->eraseFromParent();
  // Assembly outside any function is for the host: <iostream> has some.
  module.setModuleInlineAsm("");
  // Only i32 is native, so that LLVM widens no counter to 64 bits: devices, and SIMD lanes, pay double for those.
  module.setDataLayout(Regex("-n[0-9:]+").sub("-n32", module.getDataLayoutStr()));
  for (GlobalVariable& global : module.globals())
    if (global.getName() == dynamic_shared_name) {
      global.setSection(shared_section);
      global.setAlignment(Align(16));
    }
  for (Function& function : module) set_builtin_attributes(function);
  bool strip_restrict = has_barrier(module);
  for (Function& function : module) {
    // `noalias` would let loads cross a barrier.
    if (strip_restrict && !is_contained(entries, &function))
      for (Argument& parameter : function.args()) parameter.removeAttr(Attribute::NoAlias);
    for (Instruction& instruction : instructions(function)) {
      if (builtin_of(instruction) && builtin_of(instruction) != Builtin::native)
        cast<CallInst>(instruction).setAttributes({});
      // LLVM numbers a repeated name by appending to it, so the source's part must end somewhere.
      if (isa<AllocaInst>(instruction)) instruction.setName(instruction.getName() + ".");
    }
  }
}

}  // namespace

void flatten(Module& module, ArrayRef<Function*> entries) {
  prepare(module, entries);
  Flattener flattener;
  for (Function* entry : entries) {
    // Library calls are redirected after LLVM has seen them, so that it folds `pow(x, 2)` and `exp(1)`.
    for (int round = 0; round < max_rounds && !inlinable_calls(*entry).empty(); ++round) {
      flattener.inline_calls(*entry);
      debug::show_copies(*entry);
      run_llvm(*entry, "instcombine<no-verify-fixpoint>");
      redirect_library_calls(*entry);
      entry->addFnAttr("no-builtins");
    }
    for (CallInst* call : inlinable_calls(*entry)) mark_recursive(*call);
  }
  for (Function& function : module) {
    function.setComdat(nullptr);
    if (!is_contained(entries, &function) && !function.isDeclaration()) function.deleteBody();
  }
  for (GlobalAlias& alias : make_early_inc_range(module.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (GlobalVariable& global : module.globals()) {
    global.setComdat(nullptr);
    if (global.hasInitializer()) global.setLinkage(GlobalValue::PrivateLinkage);
  }
  run_llvm(module, "globaldce", nullptr);
}

}  // namespace treadle::compiler
