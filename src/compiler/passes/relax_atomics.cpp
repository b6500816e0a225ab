// `std::atomic_ref` is sequentially consistent unless told otherwise, and on a GPU that costs two fences for each
// count in a histogram. But threads synchronise only through a value that an atomic reads. Where a kernel uses no such
// value, no thread can tell the difference, and the launch's end orders everything for those who come after.
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// Makes an atomic access relaxed, and returns the ordering that it had.
AtomicOrdering relax(Instruction& instruction) {
  auto exchange = [](auto& access) {
    AtomicOrdering was = access.getOrdering();
    access.setOrdering(AtomicOrdering::Monotonic);
    return was;
  };
  if (auto* load = dyn_cast<LoadInst>(&instruction)) return exchange(*load);
  if (auto* store = dyn_cast<StoreInst>(&instruction)) return exchange(*store);
  if (auto* update = dyn_cast<AtomicRMWInst>(&instruction)) return exchange(*update);
  auto& swap = cast<AtomicCmpXchgInst>(instruction);
  AtomicOrdering was = swap.getMergedOrdering();
  swap.setSuccessOrdering(AtomicOrdering::Monotonic);
  swap.setFailureOrdering(AtomicOrdering::Monotonic);
  return was;
}

void fence_before(Instruction& position, Space space, AtomicOrdering ordering) {
  IRBuilder<> builder(&position);
  if (space == Space::device) builder.CreateFence(ordering);
  if (space == Space::shared) call_builtin(builder, Builtin::group_fence, builder.getVoidTy());
}

}  // namespace

void relax_atomics(Function& function) {
  std::vector<std::pair<Instruction*, Space>> atomics;
  SmallVector<Space> observed;
  for (Instruction& instruction : instructions(function))
    if (std::optional<Access> access = access_of(instruction); access && instruction.isAtomic()) {
      atomics.emplace_back(&instruction, locate(access->pointer->get()).space);
      if (!instruction.use_empty()) observed.push_back(atomics.back().second);
    }
  for (auto [instruction, space] : atomics) {
    AtomicOrdering ordering = relax(*instruction);
    if (!is_contained(observed, space)) continue;
    bool total = ordering == AtomicOrdering::SequentiallyConsistent;
    if (isReleaseOrStronger(ordering))
      fence_before(*instruction, space, total ? ordering : AtomicOrdering::AcquireRelease);
    if (isAcquireOrStronger(ordering) && !isa<StoreInst>(instruction))
      fence_before(*instruction->getNextNode(), space, AtomicOrdering::AcquireRelease);
  }
}

}  // namespace treadle::compiler
