// Shaders allow a barrier only where the whole workgroup arrives together. So a thread that returns early stays on as a
// ghost, which passes barriers and does nothing else. Where the way from barrier to barrier follows from the arguments,
// ghosts work it out and skip the rest. Otherwise the kernel becomes a loop round one barrier, in which each thread
// resumes where it last stopped.
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/passes.hpp"
#include "compiler/targets/shader/barrier_slice.hpp"
#include "compiler/targets/shader/departures.hpp"
#include "compiler/targets/shader/legalize.hpp"

namespace treadle::compiler::shader {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

// Gives each barrier a block of its own.
std::vector<BasicBlock*> prepare(llvm::Function& function) {
  std::vector<BasicBlock*> barriers;
  split_entry(function);
  for (llvm::CallInst* barrier : calls_of(function, Builtin::barrier)) {
    barriers.push_back(barrier->getParent()->splitBasicBlock(barrier, "barrier"));
    barriers.back()->splitBasicBlock(barrier->getNextNode());
  }
  for (BasicBlock& block : function)
    if (block.getSinglePredecessor()) llvm::FoldSingleEntryPHINodes(&block);
  llvm::SplitAllCriticalEdges(function);
  keep_pointers_in_blocks(function);
  return barriers;
}

// Moves the values that cross blocks, except `kept`, into variables, so that edges can be added at will. Each is
// cleared at the top of the loops that compute it, or it would seem to be carried round them on the ghosts' path.
void demote(llvm::Function& function, const llvm::LoopInfo& loops, llvm::SmallPtrSetImpl<Instruction*>& kept) {
  const auto clear = [&](llvm::AllocaInst* variable, llvm::Loop* loop) {
    for (; variable && loop; loop = loop->getParentLoop())
      kept.insert(new llvm::StoreInst(llvm::PoisonValue::get(variable->getAllocatedType()), variable,
                                      loop->getHeader()->getFirstInsertionPt()));
  };
  const auto candidates = [&](auto wanted) {
    std::vector<Instruction*> found;
    for (Instruction& instruction : llvm::instructions(function))
      if (!kept.contains(&instruction) && !isa<llvm::AllocaInst>(instruction) && wanted(instruction))
        found.push_back(&instruction);
    return found;
  };
  for (Instruction* phi : candidates([](Instruction& instruction) { return isa<llvm::PHINode>(instruction); })) {
    llvm::Loop* loop = loops.getLoopFor(phi->getParent());
    if (loops.isLoopHeader(phi->getParent())) loop = loop->getParentLoop();
    clear(llvm::DemotePHIToStack(cast<llvm::PHINode>(phi)), loop);
  }
  for (Instruction* value : candidates([](Instruction& made) { return made.isUsedOutsideOfBlock(made.getParent()); }))
    clear(llvm::DemoteRegToStack(*value), loops.getLoopFor(value->getParent()));
}

BasicBlock* new_block(llvm::Function& function, const char* name) {
  return BasicBlock::Create(function.getContext(), name, &function);
}

void redirect_return(BasicBlock& block, BasicBlock* target) {
  if (llvm::succ_empty(&block)) llvm::ReplaceInstWithInst(block.getTerminator(), llvm::BranchInst::Create(target));
}

// Ghosts go round a loop for at most this many turns too long, and the two barriers that it takes to find out then
// add a few per cent to the loop's own.
constexpr uint32_t ghost_poll_period = 32;

// An edge that some threads take to a part of the kernel with no more barriers.
struct EarlyExit {
  llvm::BranchInst* branch;
  unsigned side;
  BasicBlock* target;
};

std::vector<EarlyExit> find_early_exits(llvm::Function& function, const std::vector<BasicBlock*>& barriers) {
  llvm::df_iterator_default_set<BasicBlock*> before_barrier;
  for (BasicBlock* barrier : barriers)
    for ([[maybe_unused]] BasicBlock* block : llvm::inverse_depth_first_ext(barrier, before_barrier)) continue;
  std::vector<EarlyExit> exits;
  for (BasicBlock& block : function) {
    auto* branch = dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (!branch || branch->isUnconditional() || !before_barrier.contains(&block)) continue;
    for (unsigned side : {0, 1})
      if (!before_barrier.contains(branch->getSuccessor(side)) &&
          data_agreement(*branch->getCondition()) != Agreement::computed)
        exits.push_back({branch, side, branch->getSuccessor(side)});
  }
  return exits;
}

// Leads `exits` through a copy of the code that they run before returning, and from there to `next`.
void copy_ending(llvm::Function& function, const std::vector<EarlyExit>& exits, BasicBlock* next) {
  llvm::ValueToValueMapTy copy_of;
  llvm::SmallVector<BasicBlock*> copies;
  llvm::df_iterator_default_set<BasicBlock*> seen;
  for (const EarlyExit& exit : exits) {
    for (BasicBlock* block : llvm::depth_first_ext(exit.target, seen))
      copy_of[block] = copies.emplace_back(llvm::CloneBasicBlock(block, copy_of, "", &function));
    exit.branch->setSuccessor(exit.side, cast<BasicBlock>(copy_of[exit.target]));
  }
  llvm::remapInstructionsInBlocks(copies, copy_of);
  for (BasicBlock* copy : copies) redirect_return(*copy, next);
}

// Has ghosts run the block's part of the slice and then go to `next`, or take its terminator if that is null.
void guard(BasicBlock* block, BasicBlock* next, const BarrierSlice& slice, const Departures& departures) {
  const auto first_skipped = llvm::find_if(*block, [&](Instruction& instruction) {
    return instruction.isTerminator() || !slice.instructions.contains(&instruction);
  });
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::make_range(first_skipped, block->end())))
    if (!instruction.isTerminator() && slice.instructions.contains(&instruction)) instruction.moveBefore(first_skipped);
  if (!next && first_skipped->isTerminator()) return;
  BasicBlock* body = block->splitBasicBlock(first_skipped);
  departures.branch(block, body, next ? next : body->splitBasicBlock(body->getTerminator()));
}

// Returns false, having changed nothing, if ghosts could not find their way.
bool follow_with_ghosts(llvm::Function& function, const std::vector<BasicBlock*>& barriers, uint32_t threads,
                        bool provably) {
  const llvm::LoopInfo loops{llvm::DominatorTree(function)};
  // Ghosts walk the kernel as if the early exits were not there.
  const std::vector<EarlyExit> exits = find_early_exits(function, barriers);
  for (const EarlyExit& exit : exits) exit.branch->setSuccessor(exit.side, exit.branch->getSuccessor(1 - exit.side));
  llvm::PostDominatorTree post_dominators(function);
  BarrierSlice slice = slice_barriers(function, post_dominators, loops);
  for (const EarlyExit& exit : exits) exit.branch->setSuccessor(exit.side, exit.target);
  if (slice.agreement != Agreement::computed) return false;

  for (BasicBlock* block : llvm::to_vector(slice.blocks))
    if (slice.instructions.contains(block->getTerminator())) slice.blocks.insert_range(llvm::successors(block));
  BasicBlock* exit = llvm::IRBuilder<>(new_block(function, "exit")).CreateRetVoid()->getParent();
  const auto next_on_way = [&](BasicBlock* block) {
    auto* node = post_dominators.getNode(block)->getIDom();
    while (node->getBlock() && !slice.blocks.contains(node->getBlock())) node = node->getIDom();
    return node->getBlock() ? node->getBlock() : exit;
  };
  demote(function, loops, slice.instructions);
  const auto repeats = [&](BasicBlock* barrier) { return loops.getLoopFor(barrier) != nullptr; };
  const Departures departures(function, threads, llvm::any_of(barriers, repeats));

  llvm::MapVector<BasicBlock*, std::vector<EarlyExit>> by_next;
  for (const EarlyExit& early : exits) by_next[next_on_way(early.branch->getParent())].push_back(early);
  for (const auto& [next, group] : by_next) copy_ending(function, group, departures.depart(next));
  for (BasicBlock* block : slice.blocks) {
    BasicBlock* next = next_on_way(block);
    const bool same_way = slice.instructions.contains(block->getTerminator()) || block->getSingleSuccessor() == next;
    if (!block->isEntryBlock()) guard(block, same_way ? nullptr : next, slice, departures);
  }
  // The loops' own conditions may hold for far longer than any thread meant to stay.
  for (BasicBlock* barrier : barriers)
    if (repeats(barrier) && !provably) departures.stop_when_all_gone(barrier);
  if (provably) departures.poll(ghost_poll_period);
  return true;
}

void resume_round_one_barrier(llvm::Function& function, const std::vector<BasicBlock*>& barriers, uint32_t threads,
                              bool provably) {
  llvm::SmallPtrSet<Instruction*, 1> nothing;
  demote(function, llvm::LoopInfo(), nothing);
  const Departures departures(function, threads, true);
  BasicBlock& entry = function.getEntryBlock();
  llvm::IRBuilder<> builder(entry.getTerminator());
  llvm::Value* stage = builder.CreateAlloca(builder.getInt32Ty(), nullptr, "stage");
  builder.CreateStore(builder.getInt32(0), stage);

  BasicBlock *top = new_block(function, "resume"), *meeting = new_block(function, "meet");
  builder.SetInsertPoint(meeting);
  call_builtin(builder, Builtin::barrier, builder.getVoidTy());
  builder.CreateBr(top);
  BasicBlock* departure = departures.depart(meeting);
  for (BasicBlock& block : function)
    if (&block != top) redirect_return(block, departure);

  BasicBlock* dispatch = entry.getSingleSuccessor();
  for (auto [index, barrier] : llvm::enumerate(barriers)) {
    llvm::Value* number = builder.getInt32(index + 1);
    builder.SetInsertPoint(new_block(function, "stage"));
    llvm::Value* matches = builder.CreateICmpEQ(builder.CreateLoad(builder.getInt32Ty(), stage), number);
    dispatch = builder.CreateCondBr(matches, barrier->getSingleSuccessor(), dispatch)->getParent();
    barrier->erase(barrier->begin(), barrier->end());
    builder.SetInsertPoint(barrier);
    builder.CreateStore(number, stage);
    builder.CreateBr(meeting);
  }
  entry.getTerminator()->setSuccessor(0, top);
  departures.branch(top, dispatch, meeting);
  if (!provably) departures.stop_when_all_gone(meeting);
  // Resuming inside a loop that can also go round without a barrier gives that loop a second entry.
  run_llvm(function, "fix-irreducible");
  if (provably) departures.poll(1);
}

}  // namespace

void make_barriers_uniform(llvm::Function& function, uint32_t threads, bool provably) {
  if (threads == 1 || calls_of(function, Builtin::barrier).empty()) return;
  run_llvm(function, "loop-simplify");
  llvm::PostDominatorTree post_dominators(function);
  const llvm::LoopInfo loops{llvm::DominatorTree(function)};
  if (slice_barriers(function, post_dominators, loops).agreement != Agreement::none) return;

  const std::vector<BasicBlock*> barriers = prepare(function);
  if (!follow_with_ghosts(function, barriers, threads, provably))
    resume_round_one_barrier(function, barriers, threads, provably);
  // LLVM's own simplification of control flow could send ghosts past the points where they meet the others.
  llvm::removeUnreachableBlocks(function);
  run_llvm(function, "mem2reg");
  llvm::removeUnreachableBlocks(function);
  for (BasicBlock& block : llvm::make_early_inc_range(function)) llvm::MergeBlockIntoPredecessor(&block);
}

}  // namespace treadle::compiler::shader
