#include <llvm/ADT/SetVector.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/debug/debug.hpp"
#include "compiler/diagnostics.hpp"

namespace treadle::compiler::debug {

using namespace llvm;

namespace {

// A function of the user's, and where it was inlined.
using Frame = std::pair<DISubprogram*, DILocation*>;

// Null for what the entry does besides calling the kernel.
DILocation* users_own(DILocation* location, const Function& entry) {
  if (!location || location->getInlinedAtScope()->getSubprogram() != entry.getSubprogram()) return nullptr;
  while (location->getInlinedAt() && is_library_file(*entry.getParent(), location->getFilename()))
    location = location->getInlinedAt();
  return location;
}

SetVector<Frame> fold_lines(Function& entry) {
  SetVector<Frame> frames;
  for (Instruction& instruction : instructions(entry)) {
    DILocation* location = users_own(instruction.getDebugLoc(), entry);
    instruction.setDebugLoc(location);
    instruction.setMetadata(LLVMContext::MD_loop, nullptr);
    if (location) frames.insert({location->getScope()->getSubprogram(), location->getInlinedAt()});
    for (DbgRecord& record : make_early_inc_range(instruction.getDbgRecordRange())) {
      auto* variable = dyn_cast<DbgVariableRecord>(&record);
      if (!variable || !variable->isDbgDeclare() || !isa_and_present<AllocaInst>(variable->getAddress()) ||
          users_own(record.getDebugLoc(), entry) != record.getDebugLoc().get())
        record.eraseFromParent();
    }
  }
  return frames;
}

DIType* position_type(DIBuilder& builder) {
  DIType* word = builder.createBasicType("unsigned int", 32, dwarf::DW_ATE_unsigned);
  SmallVector<Metadata*> members;
  for (StringRef axis : {"x", "y", "z"})
    members.push_back(
        builder.createMemberType(nullptr, axis, nullptr, 0, 32, 0, 32 * members.size(), DINode::FlagZero, word));
  return builder.createStructType(nullptr, "Position", nullptr, 0, 96, 0, DINode::FlagZero, nullptr,
                                  builder.getOrCreateArray(members));
}

}  // namespace

void describe(Function& entry, ArrayRef<AllocaInst*> positions, ArrayRef<Shown> shared) {
  Module& module = *entry.getParent();
  if (!entry.getSubprogram()) return static_cast<void>(StripDebugInfo(module));
  DIBuilder builder(module);
  DIType* position = position_type(builder);
  SmallPtrSet<const MDNode*, 8> moved;
  for (auto [function, inlined_at] : fold_lines(entry)) {
    // Shaders have lines alone, and LLVM cannot describe a variable among those.
    if (function->getUnit()->getEmissionKind() != DICompileUnit::FullDebug) continue;
    const auto declare = [&](AllocaInst* storage, StringRef name, DIType* type, ArrayRef<uint64_t> steps) {
      DILocalVariable* variable =
          builder.createAutoVariable(function, name, function->getFile(), function->getLine(), type);
      builder.insertDeclare(storage, variable, builder.createExpression(steps),
                            DILocation::get(entry.getContext(), function->getLine(), 0, function, inlined_at),
                            entry.getEntryBlock().getTerminator()->getIterator());
    };
    for (AllocaInst* storage : positions) declare(storage, storage->getName().split('.').first, position, {});
    for (auto [global, address] : shared) {
      SmallVector<DIGlobalVariableExpression*> descriptions;
      global->getDebugInfo(descriptions);
      for (const DIGlobalVariableExpression* description : descriptions) {
        const DIGlobalVariable* variable = description->getVariable();
        const auto* scope = dyn_cast_or_null<DILocalScope>(variable->getScope());
        if (!scope || scope->getSubprogram() == function)
          declare(address, variable->getName(), variable->getType(), dwarf::DW_OP_deref);
        moved.insert(description);
      }
    }
  }
  for (DICompileUnit* unit : module.debug_compile_units()) {
    SmallVector<Metadata*> globals;
    for (DIGlobalVariableExpression* description : unit->getGlobalVariables())
      if (!moved.contains(description)) globals.push_back(description);
    unit->replaceGlobalVariables(MDTuple::get(module.getContext(), globals));
    // The standard headers' using-declarations would be most of the file.
    unit->replaceImportedEntities(MDTuple::get(module.getContext(), {}));
  }
}

}  // namespace treadle::compiler::debug
