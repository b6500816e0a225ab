// A barrier must order buffers if an access before it and one after it may meet, one of them being a write. A read is
// over once its value has been used up, as when it is stored to workgroup memory, so that is no reason.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/targets/vulkan/passes.hpp"

namespace treadle::compiler::vulkan {
namespace {

using llvm::Instruction;
using Instructions = std::vector<Instruction*>;

bool is_barrier(const Instruction& instruction) {
  return builtin_of(instruction) == Builtin::barrier || builtin_of(instruction) == Builtin::subgroup_barrier;
}

// The record of a fault is left out: only the host reads it.
bool is_in_buffer(llvm::Value* pointer) {
  const auto* root = dyn_cast<llvm::Argument>(llvm::getUnderlyingObject(pointer));
  return root && root->getArgNo() >= first_buffer_parameter;
}

// The barriers on the ways back from `ends`, as far as `origin`.
void add_barriers_before(Instructions ends, const Instruction* origin, InstructionSet& barriers) {
  llvm::SmallPtrSet<Instruction*, 32> seen;
  while (!ends.empty()) {
    Instruction* at = ends.back();
    ends.pop_back();
    for (; at != origin && seen.insert(at).second; at = at->getPrevNode()) {
      if (is_barrier(*at)) barriers.insert(at);
      if (at->getPrevNode()) continue;
      for (llvm::BasicBlock* from : llvm::predecessors(at->getParent())) ends.push_back(from->getTerminator());
      break;
    }
  }
}

InstructionSet barriers_before(const Instructions& ends) {
  InstructionSet barriers;
  add_barriers_before(ends, nullptr, barriers);
  return barriers;
}

// The barriers across which a thread holds a value that came from `reads`. A local array may hold it across any.
InstructionSet barriers_holding(const Instructions& reads, const InstructionSet& all) {
  InstructionSet barriers;
  llvm::SetVector<Instruction*> values(reads.begin(), reads.end());
  for (size_t i = 0; i < values.size(); ++i) {
    Instructions ends;
    for (llvm::Use& use : values[i]->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      auto* phi = dyn_cast<llvm::PHINode>(user);
      ends.push_back(phi ? phi->getIncomingBlock(use)->getTerminator() : user);
      const auto* store = dyn_cast<llvm::StoreInst>(user);
      if (store && isa<llvm::AllocaInst>(llvm::getUnderlyingObject(store->getPointerOperand()))) return all;
      values.insert(user);
    }
    add_barriers_before(ends, values[i], barriers);
  }
  return barriers;
}

}  // namespace

InstructionSet find_buffer_ordering(llvm::Function& function) {
  InstructionSet barriers, fences;
  Instructions reads, writes;
  for (Instruction& instruction : llvm::instructions(function)) {
    if (is_barrier(instruction)) barriers.insert(&instruction);
    if (isa<llvm::FenceInst>(instruction) || builtin_of(instruction) == Builtin::group_fence)
      fences.insert(&instruction);
    if (instruction.mayReadOrWriteMemory() && llvm::any_of(instruction.operand_values(), is_in_buffer))
      (isa<llvm::LoadInst>(instruction) ? reads : writes).push_back(&instruction);
  }
  if (writes.empty() || barriers.size() + fences.size() == 0) return {};
  // A fence passes on what barriers have made visible, and they what it has.
  if (!fences.empty()) return barriers.insert_range(fences), barriers;

  const InstructionSet before_read = barriers_before(reads), before_write = barriers_before(writes);
  const InstructionSet holding = barriers_holding(reads, barriers);
  const llvm::DominatorTree dominators(function);
  InstructionSet ordering;
  for (const Instruction* barrier : barriers) {
    const bool written = llvm::any_of(
        writes, [&](Instruction* write) { return llvm::isPotentiallyReachable(write, barrier, nullptr, &dominators); });
    if (before_write.contains(barrier) ? written || holding.contains(barrier)
                                       : written && before_read.contains(barrier))
      ordering.insert(barrier);
  }
  return ordering;
}

}  // namespace treadle::compiler::vulkan
