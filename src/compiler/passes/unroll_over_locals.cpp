#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// A CUDA thread has 255 registers of four bytes, so a larger array ends up in memory whatever is done.
constexpr uint64_t max_array_bytes = 1024;

// Instructions after unrolling: an 8 x 8 x 8 product at eight apiece.
constexpr uint64_t max_unrolled_size = 4096;

bool steps_through_local(Instruction& instruction, const Loop& loop, ScalarEvolution& evolution) {
  std::optional<Access> access = access_of(instruction);
  Value* root = access ? getUnderlyingObject(access->pointer->get()) : nullptr;
  if (!isa_and_nonnull<AllocaInst>(root) || root_bytes(*root) > max_array_bytes) return false;
  return SCEVExprContains(evolution.getSCEV(access->pointer->get()), [&](const SCEV* part) {
    const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
    return recurrence && recurrence->getLoop() == &loop;
  });
}

// Marks the loops of a nest, innermost first, and returns the nest's size once those are unrolled.
uint64_t mark(Loop& loop, const LoopInfo& loops, ScalarEvolution& evolution) {
  uint64_t size = 0;
  bool wanted = false;
  for (Loop* inner : loop) size += mark(*inner, loops, evolution);
  for (BasicBlock* block : loop.blocks()) {
    if (loops.getLoopFor(block) == &loop) size += block->size();
    wanted |=
        any_of(*block, [&](Instruction& instruction) { return steps_through_local(instruction, loop, evolution); });
  }
  uint64_t trips = evolution.getSmallConstantTripCount(&loop);
  TransformationMode asked = hasUnrollTransformation(&loop);
  if (asked == TM_ForcedByUser && trips) return size * trips;
  if (!wanted || !trips || size * trips > max_unrolled_size || asked != TM_Unspecified) return size;
  addStringMetadataToLoop(&loop, "llvm.loop.unroll.full", 1);
  return size * trips;
}

}  // namespace

void unroll_over_locals(Function& function) {
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  TargetLibraryInfoImpl library(function.getParent()->getTargetTriple());
  TargetLibraryInfo functions(library);
  AssumptionCache assumptions(function);
  ScalarEvolution evolution(function, functions, assumptions, dominators, loops);
  for (Loop* loop : loops) mark(*loop, loops, evolution);
}

}  // namespace treadle::compiler
