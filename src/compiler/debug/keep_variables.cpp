// A variable stays in memory, where a debugger expects it. One that holds pointers cannot, since the hub follows
// pointers through registers; the debugger is shown a copy of it, which is brought up to date after each change.
#include <llvm/ADT/MapVector.h>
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

// A call that nothing sees into keeps the variable in memory, and `volatile` keeps each access at its own line.
void pin(Value& variable, Instruction& at) {
  IRBuilder<> builder(&at);
  builder.SetCurrentDebugLocation({});
  call(builder, "pin", &variable);
  // Without a volatile access, instcombine would describe a scalar by its values and not by its place.
  builder.CreateLoad(builder.getInt8Ty(), &variable, /*isVolatile=*/true);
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

std::vector<DbgRecord*> records_of(Function& function) {
  std::vector<DbgRecord*> records;
  for (Instruction& instruction : instructions(function))
    for (DbgRecord& record : instruction.getDbgRecordRange()) records.push_back(&record);
  return records;
}

// Returns whether the debugger can be shown what `record` describes.
bool keep(DbgRecord& record, Instruction& start) {
  auto* declaration = dyn_cast<DbgVariableRecord>(&record);
  Value* variable = declaration && declaration->isDbgDeclare() ? declaration->getAddress() : nullptr;
  Type* type = nullptr;
  if (auto* parameter = dyn_cast_or_null<Argument>(variable)) type = parameter->getParamByValType();
  if (auto* local = dyn_cast_or_null<AllocaInst>(variable); local && local->isStaticAlloca())
    type = local->getAllocatedType();
  if (!type) return false;
  if (!holds_pointers(type)) return pin(*variable, start), true;
  if (start.getDataLayout().getTypeAllocSize(type) > most_copied_bytes) return false;
  declaration->replaceVariableLocationOp(variable, copy_of(*variable, type, start));
  return true;
}

// The local object that `pointer` leads into, and how far.
std::pair<AllocaInst*, uint64_t> object_of(Value* pointer, const DataLayout& layout) {
  APInt offset(64, 0);
  auto* object = dyn_cast<AllocaInst>(pointer->stripAndAccumulateConstantOffsets(layout, offset, true));
  return {object, offset.getZExtValue()};
}

// The type to copy `object` as; null if it holds no pointers, or must stay in memory anyway.
Type* type_to_copy(AllocaInst& object) {
  const uint64_t bytes = root_bytes(object);
  if (bytes > most_copied_bytes) return nullptr;
  // An entry's copy of a parameter is only bytes, with addresses stored among them.
  SmallVector<Type*> words(bytes / sizeof(uint64_t), Type::getInt64Ty(object.getContext()));
  for (Instruction& instruction : instructions(object.getFunction())) {
    if (is_call(instruction, "pin") && instruction.getOperand(0) == &object) return nullptr;
    if (!isa<StoreInst>(instruction) || !instruction.getOperand(0)->getType()->isPointerTy()) continue;
    if (getUnderlyingObject(instruction.getOperand(0)) == &object) return nullptr;
    if (auto [into, offset] = object_of(instruction.getOperand(1), object.getDataLayout());
        into == &object && offset / sizeof(uint64_t) < words.size())
      words[offset / sizeof(uint64_t)] = object.getType();
  }
  if (holds_pointers(object.getAllocatedType())) return object.getAllocatedType();
  return any_of(words, holds_pointers) ? StructType::get(object.getContext(), words) : nullptr;
}

}  // namespace

void keep_variables(Module& module, ArrayRef<Function*> entries) {
  for (Function& function : module) {
    // LLVM then makes no load that the source does not, which would look like a race.
    if (!function.isDeclaration()) function.addFnAttr(Attribute::SanitizeThread);
    const DISubprogram* source = function.isDeclaration() ? nullptr : function.getSubprogram();
    if (!source) continue;
    const bool is_users = !is_library_file(module, source->getFilename());
    Instruction& start = *function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
    for (DbgRecord* record : records_of(function))
      if (!is_users || !keep(*record, start)) record->eraseFromParent();
  }
  for (Function* entry : entries)
    for (Instruction& instruction : instructions(entry))
      if (auto* called = dyn_cast<CallInst>(&instruction); called && called->getCalledFunction())
        if (DISubprogram* source = called->getCalledFunction()->getSubprogram())
          entry->setMetadata(kernel_subprogram, source);
}

void show_copies(Function& entry) {
  for (bool changed = entry.getParent()->getFunction("treadle_debug_show"); std::exchange(changed, false);) {
    MapVector<AllocaInst*, std::vector<std::pair<CallInst*, uint64_t>>> shown;
    for (CallInst* show : calls(entry, "show"))
      if (auto [object, offset] = object_of(show->getArgOperand(1), entry.getDataLayout()); object)
        shown[object].emplace_back(show, offset);
    for (auto& [object, shows] : shown) {
      Type* type = type_to_copy(*object);
      if (!type) continue;
      AllocaInst* copy = copy_of(*object, type, *entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      for (auto [show, offset] : shows) {
        IRBuilder<> builder(show);
        show->setArgOperand(1, builder.CreatePtrAdd(copy, builder.getInt64(offset)));
      }
      changed = true;
    }
    if (changed) promote_locals(entry);
  }
}

void drop_dead_ends(Function& kernel) {
  for (DbgRecord* record : records_of(kernel)) {
    record->removeFromParent();
    kernel.getEntryBlock().insertDbgRecordBefore(record, kernel.getEntryBlock().begin());
  }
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
