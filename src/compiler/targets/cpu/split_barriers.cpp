// A stretch is the code from the kernel's start or a barrier up to the next barriers or the return. Each is copied into
// a loop over gangs. As on a GPU, the threads that have not returned must all wait at the same barrier.
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <map>

#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/carried.hpp"
#include "compiler/targets/cpu/passes.hpp"
#include "compiler/targets/cpu/schedule.hpp"
#include "compiler/targets/cpu/shapes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// Rewrites `i = start, start + step...` as `start + j` with `j` from zero, which the workgroup can share.
void separate_start(PHINode& phi, const Loop& loop) {
  Value* start = phi.getIncomingValueForBlock(loop.getLoopPreheader());
  auto* next = dyn_cast<BinaryOperator>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
  if (isa<Constant>(start) || !next || next->getOpcode() != Instruction::Add || !is_contained(next->operands(), &phi))
    return;
  Value* step = next->getOperand(next->getOperand(0) == &phi ? 1 : 0);
  if (!loop.isLoopInvariant(step)) return;
  IRBuilder<> builder(&phi);
  PHINode* distance = builder.CreatePHI(phi.getType(), 2);
  distance->addIncoming(Constant::getNullValue(phi.getType()), loop.getLoopPreheader());
  builder.SetInsertPoint(next);
  distance->addIncoming(builder.CreateAdd(distance, step), loop.getLoopLatch());
  builder.SetInsertPoint(phi.getParent()->getFirstNonPHIIt());
  replace(phi, builder.CreateAdd(start, distance));
}

// Ends a block at each barrier, and gives the blocks where stretches start: the kernel's first, then one for each
// barrier.
std::vector<BasicBlock*> cut_at_barriers(Function& function) {
  BasicBlock& entry = function.getEntryBlock();
  std::vector<BasicBlock*> starts{entry.splitBasicBlock(entry.begin())};
  for (CallInst* barrier : calls_of(function, Builtin::barrier)) {
    starts.push_back(barrier->getParent()->splitBasicBlock(barrier));
    barrier->eraseFromParent();
  }
  if (starts.size() == 1) return starts;
  const Schedule schedule(function);
  for (const Loop* loop : schedule.loops().getLoopsInPreorder())
    if (any_of(starts, [&](BasicBlock* start) { return loop->contains(start); }))
      for (PHINode& phi : make_early_inc_range(loop->getHeader()->phis())) separate_start(phi, *loop);
  return starts;
}

class Splitter {
 public:
  Splitter(Function& function, ArrayRef<BasicBlock*> starts, const Gang& gang, Scratch& scratch)
      : function_(function),
        gang_(gang),
        schedule_(function),
        shapes_(function, gang, &schedule_, Shapes::Scope::workgroup),
        carried_(shapes_, gang, scratch),
        builder_(function.getContext()) {
    // Threads return early only where a barrier is reached while others are elsewhere.
    if (any_of(starts, [&](BasicBlock* start) { return !schedule_.step(*start).waiting.empty(); }))
      running_ = carried_.add_slot(builder_.getInt32Ty(), false);
    if (starts.size() > 1) next_ = carried_.add_slot(builder_.getInt32Ty(), true);
    const auto live = Carried::live_at(starts);
    for (const auto [start, values] : zip(starts, live)) {
      Stretch& stretch = stretches_.emplace_back(Stretch{start, add_block("stretch"), add_block("resume")});
      for (Instruction* value : values) carried_.restore(value, stretch.once, stretch.each, stretch.copies);
    }
    done_ = add_block("group.done");
    ReturnInst::Create(function.getContext(), done_);

    make_variables();
    builder_.SetInsertPoint(function.getEntryBlock().begin());
    allocas_.push_back(more_ = builder_.CreateAlloca(builder_.getInt1Ty()));
    for (Stretch& stretch : stretches_) build(stretch);
    function.getEntryBlock().getTerminator()->setSuccessor(0, stretches_[0].once);
    EliminateUnreachableBlocks(function);
    for (Instruction& mark : make_early_inc_range(instructions(function))) {
      if (op_of(mark) != Op::leaders) continue;
      builder_.SetInsertPoint(&mark);
      builder_.CreateStore(builder_.CreateOr(builder_.CreateLoad(builder_.getInt1Ty(), more_), mark.getOperand(0)),
                           more_);
      mark.eraseFromParent();
    }
    DominatorTree dominators(function);
    PromoteMemToReg(allocas_, dominators);
  }

 private:
  struct Stretch {
    // Its first block in the original code; what runs before its loop; what each gang runs before the copied code.
    BasicBlock *start, *once, *each;
    Carried::Copies copies;
  };

  BasicBlock* add_block(const char* name) { return BasicBlock::Create(function_.getContext(), name, &function_); }

  // Passes every value between blocks through a variable, so that blocks can be copied one by one.
  void make_variables() {
    SetVector<Instruction*> values;
    SmallVector<PHINode*> phis;
    for (const Stretch& stretch : stretches_)
      for (Instruction* value : make_first_range(stretch.copies))
        if (!value->getType()->isPointerTy()) values.insert(value);
    for (const Schedule::Step& step : drop_end(schedule_.steps()))
      for (Instruction& value : *step.block) {
        if (value.isUsedOutsideOfBlock(step.block) || any_of(value.users(), IsaPred<PHINode>)) values.insert(&value);
        if (auto* phi = dyn_cast<PHINode>(&value)) phis.push_back(phi);
      }
    for (Instruction* value : values) {
      homes_[value] = value->getParent();
      if (!shapes_(value).uniform()) varying_.insert(value);
      allocas_.push_back(variables_[value] = DemoteRegToStack(*value));
    }
    for (PHINode* phi : phis)
      if (AllocaInst* variable = DemotePHIToStack(phi)) allocas_.push_back(variable);
  }

  // Copies a stretch, and gives its first block and, for each stretch that may follow, the block that leaves for it.
  // Number 0 stands for the return. A loop that is entered in its middle has the rest of that iteration copied apart
  // from the later ones, so that it keeps one entry: `depth` counts the loops that are still in such an iteration.
  BasicBlock* copy(const Stretch& stretch, std::map<unsigned, BasicBlock*>& exits, SmallPtrSetImpl<BasicBlock*>& seen) {
    const LoopInfo& loops = schedule_.loops();
    std::map<std::pair<BasicBlock*, unsigned>, BasicBlock*> copies;
    std::vector<std::pair<BasicBlock*, unsigned>> work;
    const auto copy_of = [&](BasicBlock* block, unsigned depth) {
      BasicBlock*& copy = copies[{block, depth}];
      if (copy) return copy;
      ValueToValueMapTy map;
      copy = CloneBasicBlock(block, map, "", &function_);
      remapInstructionsInBlocks({copy}, map);
      seen.insert(block);
      work.emplace_back(block, depth);
      return copy;
    };
    const auto exit_to = [&](unsigned number) {
      return exits[number] ? exits[number] : exits[number] = add_block("arrive");
    };

    BasicBlock* first = copy_of(stretch.start, loops.getLoopDepth(stretch.start));
    while (!work.empty()) {
      const auto [block, depth] = work.back();
      work.pop_back();
      Instruction* branch = copies[{block, depth}]->getTerminator();
      for (const auto [index, target] : enumerate(successors(block))) {
        const auto following = find_if(stretches_, [&](const Stretch& other) { return other.start == target; });
        const Loop* loop = loops.getLoopFor(target);
        while (loop && (!loop->contains(block) || loop->getHeader() == target)) loop = loop->getParentLoop();
        branch->setSuccessor(index, following != stretches_.end()
                                        ? exit_to(following - stretches_.begin())
                                        : copy_of(target, std::min(depth, loop ? loop->getLoopDepth() : 0)));
      }
      if (succ_empty(block)) ReplaceInstWithInst(branch, BranchInst::Create(exit_to(0)));
    }
    return first;
  }

  void store(const Carried::Slot& slot, unsigned value) {
    builder_.CreateStore(builder_.getInt32(value), carried_.address_of(builder_, slot));
  }

  Value* holds(const Carried::Slot& slot, unsigned value) {
    Value* loaded = builder_.CreateLoad(builder_.getInt32Ty(), carried_.address_of(builder_, slot));
    return builder_.CreateICmpEQ(loaded, builder_.getInt32(value));
  }

  // Stores what `following` will load, unless none of the blocks that were `run` can have changed it. Says
  // whether each thread stores anything of its own.
  bool save(const Stretch& following, const SmallPtrSetImpl<BasicBlock*>& run) {
    bool own = false;
    for (Instruction* value : make_first_range(following.copies)) {
      Value* address = run.contains(homes_.lookup(value)) ? carried_.address_of(builder_, value) : nullptr;
      if (!address) continue;
      Value* saved = builder_.CreateLoad(variables_[value]->getAllocatedType(), variables_[value]);
      builder_.CreateStore(saved->getType()->isIntegerTy(1) ? builder_.CreateZExt(saved, builder_.getInt32Ty()) : saved,
                           address);
      own |= varying_.contains(value);
    }
    return own;
  }

  void build(Stretch& stretch) {
    BasicBlock* const last_before = &function_.back();
    std::map<unsigned, BasicBlock*> exits;
    SmallPtrSet<BasicBlock*, 16> run;
    BasicBlock* body = copy(stretch, exits, run);
    BasicBlock *header = add_block("gang"), *latch = add_block("gang.next"), *after = add_block("stretch.done");
    const bool chooses = exits.size() > 1, is_first = &stretch == stretches_.data();

    builder_.SetInsertPoint(stretch.once);
    if (chooses) store(next_, 0);
    builder_.CreateBr(header);
    builder_.SetInsertPoint(header);
    PHINode* index = builder_.CreatePHI(builder_.getInt32Ty(), 2, "gang.index");
    builder_.CreateStore(builder_.getFalse(), more_);
    if (running_ && is_first) store(*running_, 1);
    if (running_ && !is_first)
      builder_.CreateCondBr(holds(*running_, 1), stretch.each, latch);
    else
      builder_.CreateBr(stretch.each);
    builder_.SetInsertPoint(stretch.each);
    for (const auto& [value, copy] : stretch.copies)
      if (AllocaInst* variable = variables_.lookup(value)) builder_.CreateStore(copy, variable);
    builder_.CreateBr(body);

    const auto is_start = [&](const BasicBlock* block) {
      return any_of(stretches_, [&](const Stretch& other) { return other.start == block; });
    };
    bool leaders_alone = !running_ && needs_leaders_alone(*stretch.start, is_start);
    for (const auto [number, exit] : exits) {
      builder_.SetInsertPoint(exit);
      if (number != 0 && save(stretches_[number], run)) leaders_alone = false;
      if (chooses && number != 0) store(next_, number);
      if (chooses && number == 0 && running_) store(*running_, 0);
      builder_.CreateBr(latch);
    }
    builder_.SetInsertPoint(latch);
    Value* following = builder_.CreateAdd(index, builder_.getInt32(1), "", true, true);
    index->addIncoming(builder_.getInt32(0), stretch.once);
    if (gang_.count > 1) {
      index->addIncoming(following, latch);
      Value* again = builder_.CreateICmpNE(following, builder_.getInt32(gang_.count));
      if (leaders_alone) again = builder_.CreateAnd(again, builder_.CreateLoad(builder_.getInt1Ty(), more_));
      builder_.CreateCondBr(again, header, after);
    } else {
      builder_.CreateBr(after);
    }

    builder_.SetInsertPoint(after);
    const auto start_of = [&](unsigned number) { return number == 0 ? done_ : stretches_[number].once; };
    const unsigned otherwise = exits.empty() ? 0 : exits.begin()->first;
    for (const unsigned number : make_first_range(exits)) {
      if (number == otherwise) continue;
      BasicBlock* rest = add_block("");
      builder_.CreateCondBr(holds(next_, number), start_of(number), rest);
      builder_.SetInsertPoint(rest);
    }
    builder_.CreateBr(start_of(otherwise));

    stretch.each->moveAfter(header);
    for (BasicBlock& block : make_range(std::next(last_before->getIterator()), function_.end()))
      for (Instruction& instruction : make_early_inc_range(block))
        if (op_of(instruction) == Op::index) replace(instruction, index);
  }

  Function& function_;
  const Gang& gang_;
  Schedule schedule_;
  Shapes shapes_;
  Carried carried_;
  IRBuilder<> builder_;
  std::vector<Stretch> stretches_;
  // For each thread, whether it has not yet returned.
  std::optional<Carried::Slot> running_;
  // The number of the stretch that the workgroup runs next.
  Carried::Slot next_{};
  // Whether the next gang has a thread that takes a branch for leaders.
  AllocaInst* more_ = nullptr;
  BasicBlock* done_ = nullptr;
  DenseMap<const Instruction*, AllocaInst*> variables_;
  // What was known of each value, since phis are gone once they have variables.
  DenseMap<const Instruction*, BasicBlock*> homes_;
  DenseSet<const Instruction*> varying_;
  std::vector<AllocaInst*> allocas_;
};

}  // namespace

void split_barriers(Function& function, const Gang& gang, Scratch& scratch) {
  const Splitter splitter(function, cut_at_barriers(function), gang, scratch);
  // Barriers under conditions in a loop let a workgroup enter the cycle of stretches at several places.
  run_llvm(function, "adce,fix-irreducible");
  for (BasicBlock& block : make_early_inc_range(function)) MergeBlockIntoPredecessor(&block);
}

}  // namespace treadle::compiler::cpu
