#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "compiler/diagnostics.hpp"
#include "compiler/limits.hpp"
#include "compiler/passes/loop_analyses.hpp"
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

// LLVM unrolls as far as a count or `unroll(full)` says, whatever comes of it. Returns the nest's size after that.
uint64_t check_unrolled(Loop& loop, const LoopInfo& loops, ScalarEvolution& evolution) {
  uint64_t size = 0;
  for (Loop* inner : loop) size += check_unrolled(*inner, loops, evolution);
  for (BasicBlock* block : loop.blocks())
    if (loops.getLoopFor(block) == &loop) size += block->size();
  const uint64_t trips = evolution.getSmallConstantTripCount(&loop);
  uint64_t copies = getOptionalIntLoopAttribute(&loop, "llvm.loop.unroll.count").value_or(1);
  if (trips) copies = getBooleanLoopAttribute(&loop, "llvm.loop.unroll.full") ? trips : std::min(copies, trips);
  if (copies > 1 && size * copies > max_instructions)
    fail(*loop.getHeader()->getTerminator(), "unrolling this loop " + std::to_string(copies) +
                                                 " times gives more than " + std::to_string(max_instructions) +
                                                 " instructions");
  return size * copies;
}

}  // namespace

void unroll_over_locals(Function& function) {
  LoopAnalyses analyses(function);
  const LoopInfo& loops = analyses.loops;
  ScalarEvolution evolution = analyses.evolution();
  for (Loop* loop : loops) {
    check_unrolled(*loop, loops, evolution);
    mark(*loop, loops, evolution);
  }
}

}  // namespace treadle::compiler
