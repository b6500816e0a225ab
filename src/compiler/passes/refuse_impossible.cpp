#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/debug/debug.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/passes/bounds/index_checks.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

void check_call(const CallInst& call) {
  if (call.isInlineAsm()) fail(call, "a kernel cannot use the host's inline assembly");
  const Function* callee = call.getCalledFunction();
  if (!callee) fail(call, "a kernel cannot make an indirect call: the function must be known when it is compiled");
  if (callee->isIntrinsic() || builtin_of(call) || bounds::is_index_check(call) || debug::is_call(call)) return;
  std::string name = demangle(callee->getName());
  auto is = [&](std::initializer_list<StringRef> starts) {
    return any_of(starts, [&](StringRef start) { return StringRef(name).starts_with(start); });
  };
  if (call.hasMetadata(recursive_call))
    fail(call, "a kernel cannot use recursion: '" + source_name(callee->getName()) + "' calls itself");
  if (is({"operator new", "operator delete"}) ||
      is_contained({"malloc", "calloc", "realloc", "aligned_alloc", "free"}, name))
    fail(call, "a kernel cannot use the heap; use a std::array, or pass a span");
  if (is({"__cxa_allocate_exception", "__cxa_throw", "__cxa_rethrow", "std::__throw_", "std::__1::__throw_"}))
    fail(call, "a kernel cannot throw an exception");
  if (is({"std::ostream", "std::basic_ostream", "std::istream", "std::basic_istream"}) ||
      is_contained({"flockfile", "fopen", "fprintf", "fputs", "fwrite"}, name))
    fail(call, "a kernel cannot use streams or files; write to the console with treadle::println");
  fail(call, "a kernel cannot call '" + name + "', which has no definition in this file or its headers");
}

void check_globals(const Value& value, const Instruction& user, SmallPtrSetImpl<const Value*>& seen) {
  if (!isa<Constant>(value) || isa<ConstantData, Function>(value) || !seen.insert(&value).second) return;
  if (const auto* global = dyn_cast<GlobalVariable>(&value)) {
    std::string name = "'" + source_name(global->getName()) + "'";
    if (global->getName().starts_with("_ZGV"))
      fail(user, "a kernel cannot initialise the static or TREADLE_SHARED variable " + name + " at run time");
    if (space_of(*global) == Space::shared) {
      if (global->hasInitializer() && !global->getInitializer()->isNullValue())
        fail(user, "workgroup memory cannot have an initial value; assign " + name + " in the kernel");
      return;
    }
    if (global->hasAttribute(argument_attribute)) return;
    if (!global->isConstant() || !global->hasInitializer())
      fail(user, "a kernel cannot use the global variable " + name + ": make it constexpr, or pass it as an argument");
  }
  for (const Value* part : cast<Constant>(value).operand_values()) check_globals(*part, user, seen);
}

void check_type(const Type& whole, const Instruction& user) {
  const Type& type = *whole.getScalarType();
  if (type.isIntegerTy() && type.getIntegerBitWidth() > 64)
    fail(user, "a kernel cannot use integers wider than 64 bits");
  if (type.isBFloatTy()) fail(user, "a kernel cannot use the host's __bf16; use treadle::bf16");
  if (type.isFloatingPointTy() && !type.isHalfTy() && !type.isFloatTy() && !type.isDoubleTy())
    fail(user, "a kernel cannot use long double");
}

}  // namespace

void refuse_impossible(Function& function) {
  // A container's allocation explains more than the exceptions round it, and a call more than the globals it is given.
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallInst>(&instruction); call && !call->doesNotReturn()) check_call(*call);
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<CallInst>(&instruction)) check_call(*call);
  SmallPtrSet<const Value*, 16> seen;
  for (Instruction& instruction : instructions(function)) {
    if (auto* local = dyn_cast<AllocaInst>(&instruction); local && !local->isStaticAlloca())
      fail(instruction, "a kernel cannot have an array whose size is not a constant");
    if (isa<IndirectBrInst>(instruction)) fail(instruction, "a kernel cannot use a computed goto");
    if (auto access = access_of(instruction);
        access && instruction.isAtomic() && instruction.getDataLayout().getTypeSizeInBits(access->type) < 32)
      fail(instruction, "a kernel's atomics must be 32 or 64 bits wide");
    check_type(*instruction.getType(), instruction);
    for (const Value* operand : instruction.operand_values()) check_globals(*operand, instruction, seen);
  }
}

}  // namespace treadle::compiler
