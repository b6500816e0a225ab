// A variable stays in memory, where a debugger expects it. One that holds pointers cannot, since the hub follows
// pointers through registers; the debugger is shown a copy of it, which is brought up to date after each change.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/debug/debug.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/passes/passes.hpp"

namespace treadle::compiler::debug {

using namespace llvm;

namespace {

// A larger variable that holds pointers is not shown: each change to it would copy it all.
constexpr uint64_t most_copied_bytes = 512;

bool holds_pointers(const Type* type) { return type->isPointerTy() || any_of(type->subtypes(), holds_pointers); }

// A call that nothing sees into keeps the variable in memory, and `volatile` keeps each access at its own line.
void pin(Value& variable, Instruction& at) {
  IRBuilder<> builder(&at);
  builder.SetCurrentDebugLocation({});
  call(builder, "pin", &variable);
  for (User* user : variable.users())
    if (auto* load = dyn_cast<LoadInst>(user))
      load->setVolatile(true);
    else if (auto* store = dyn_cast<StoreInst>(user); store && store->getPointerOperand() == &variable)
      store->setVolatile(true);
}

void copy_members(IRBuilderBase& builder, Type* type, Value* from, Value* to) {
  if (type->isAggregateType()) {
    const uint64_t count = type->isArrayTy() ? type->getArrayNumElements() : type->getStructNumElements();
    for (unsigned i = 0; i < count; ++i)
      copy_members(builder, GetElementPtrInst::getTypeAtIndex(type, i), builder.CreateConstGEP2_32(type, from, 0, i),
                   builder.CreateConstGEP2_32(type, to, 0, i));
  } else if (type->isPointerTy()) {
    call(builder, "show", {to, builder.CreateLoad(type, from)});
  } else {
    builder.CreateStore(builder.CreateLoad(type, from), to, /*isVolatile=*/true);
  }
}

bool may_change(const Instruction& instruction, const Value& variable) {
  const auto is_variable = [&](const Value* pointer) { return getUnderlyingObject(pointer) == &variable; };
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) return is_variable(store->getPointerOperand());
  const auto* called = dyn_cast<CallInst>(&instruction);
  if (!called || is_call(instruction)) return false;
  // A const member function changes nothing, unless it returns into the variable.
  const bool is_const = called->getCalledOperand()->getName().starts_with("_ZNK") && !called->hasStructRetAttr();
  return any_of(drop_begin(called->args(), is_const ? 1 : 0), is_variable);
}

AllocaInst* copy_of(Value& variable, Type* type, Instruction& start) {
  std::vector<Instruction*> changes;
  for (Instruction& instruction : instructions(start.getFunction()))
    if (may_change(instruction, variable)) changes.push_back(&instruction);
  IRBuilder<> builder(&start.getFunction()->getEntryBlock().front());
  AllocaInst* copy = builder.CreateAlloca(type);
  pin(*copy, start);
  builder.SetInsertPoint(&start);
  builder.SetCurrentDebugLocation({});
  if (isa<Argument>(variable)) copy_members(builder, type, &variable, copy);
  for (Instruction* change : changes) {
    builder.SetInsertPoint(change->getNextNode());
    builder.SetCurrentDebugLocation(change->getDebugLoc());
    copy_members(builder, type, &variable, copy);
  }
  return copy;
}

void keep_in(Function& function) {
  std::vector<DbgVariableRecord*> declarations;
  for (Instruction& instruction : instructions(function))
    for (DbgVariableRecord& record : filterDbgVars(instruction.getDbgRecordRange()))
      if (record.isDbgDeclare() && record.getAddress()) declarations.push_back(&record);
  Instruction& start = *function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
  for (DbgVariableRecord* declaration : declarations) {
    Value* variable = declaration->getAddress();
    Type* type = nullptr;
    if (auto* parameter = dyn_cast<Argument>(variable)) type = parameter->getParamByValType();
    if (auto* local = dyn_cast<AllocaInst>(variable); local && local->isStaticAlloca())
      type = local->getAllocatedType();
    if (!type) continue;
    if (!holds_pointers(type))
      pin(*variable, start);
    else if (function.getDataLayout().getTypeAllocSize(type) <= most_copied_bytes)
      declaration->replaceVariableLocationOp(variable, copy_of(*variable, type, start));
  }
}

}  // namespace

void keep_variables(Module& module, ArrayRef<Function*> entries) {
  for (Function& function : module) {
    // LLVM then makes no load that the source does not, which would look like a race.
    if (!function.isDeclaration()) function.addFnAttr(Attribute::SanitizeThread);
    const DISubprogram* source = function.isDeclaration() ? nullptr : function.getSubprogram();
    if (source && !is_library_file(module, source->getFilename())) keep_in(function);
  }
  for (Function* entry : entries)
    for (Instruction& instruction : instructions(entry))
      if (auto* called = dyn_cast<CallInst>(&instruction); called && called->getCalledFunction())
        if (DISubprogram* source = called->getCalledFunction()->getSubprogram())
          entry->setMetadata(kernel_subprogram, source);
}

void drop_dead_ends(Function& kernel) {
  run_llvm(kernel, "lower-expect,lower-constant-intrinsics");
  for (BasicBlock& block : kernel)
    for (Instruction& instruction : block)
      if (auto* called = dyn_cast<CallInst>(&instruction); called && called->doesNotReturn()) {
        changeToUnreachable(called);
        break;
      }
  removeUnreachableBlocks(kernel);
}

}  // namespace treadle::compiler::debug
