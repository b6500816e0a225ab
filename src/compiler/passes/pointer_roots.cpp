#include "compiler/passes/pointer_roots.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

namespace treadle::compiler {

using namespace llvm;

PointerRoots::PointerRoots(Function& function) {
  Module& module = *function.getParent();
  for (Argument& parameter : function.args()) roots_.push_back(&parameter);
  for (GlobalVariable& global : module.globals()) roots_.push_back(&global);
  for (Instruction& instruction : function.getEntryBlock())
    if (isa<AllocaInst>(instruction)) roots_.push_back(&instruction);
  for (unsigned tag = 1; tag < roots_.size(); ++tag) tags_[roots_[tag]] = tag;

  escaped_.resize(roots_.size());
  escaped_.set(0);
  for (GlobalVariable& global : module.globals())
    if (global.hasInitializer() && global.getInitializer()->needsRelocation()) {
      tables_.push_back(&global);
      escape_parts(*global.getInitializer());
    }
  for (bool changed = true; changed;) {
    changed = false;
    for (Instruction& instruction : instructions(function)) changed |= propagate(instruction);
  }
}

SmallBitVector PointerRoots::tags_of(const Value* pointer) const {
  if (auto known = sets_.find(pointer); known != sets_.end()) return known->second;
  SmallBitVector set(roots_.size());
  if (isa<Constant>(pointer)) pointer = getUnderlyingObject(pointer, 0);
  if (tags_.contains(pointer) || (isa<Constant>(pointer) && !isa<UndefValue>(pointer))) set.set(tag(pointer));
  return set;
}

void PointerRoots::escape_parts(const Constant& constant) {
  if (constant.getType()->isPointerTy())
    escaped_ |= tags_of(&constant);
  else
    for (const Value* part : constant.operand_values()) escape_parts(*cast<Constant>(part));
}

bool PointerRoots::propagate(Instruction& instruction) {
  auto grow = [](SmallBitVector& set, const SmallBitVector& more) {
    bool grows = more.test(set);
    set |= more;
    return grows;
  };
  if (isa<StoreInst, PtrToIntInst, PtrToAddrInst>(instruction) && instruction.getOperand(0)->getType()->isPointerTy())
    return grow(escaped_, tags_of(instruction.getOperand(0)));
  if (!instruction.getType()->isPointerTy() || isa<AllocaInst>(instruction)) return false;
  SmallBitVector incoming(roots_.size());
  if (!isa<GetElementPtrInst, PHINode, SelectInst, FreezeInst>(instruction))
    incoming = escaped_;
  else
    for (const Value* operand : instruction.operand_values())
      if (operand->getType()->isPointerTy()) incoming |= tags_of(operand);
  return grow(sets_.try_emplace(&instruction, roots_.size()).first->second, incoming);
}

}  // namespace treadle::compiler
