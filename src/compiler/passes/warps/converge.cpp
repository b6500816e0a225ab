// The blocks are gathered into segments, each with one way in and no meeting inside. The segments are laid in a row
// that every thread walks from end to end, and a thread runs only the segment that its variable `next` names. A meeting
// is a segment that all threads run. A loop with a meeting in it stays a loop, which goes round while any thread needs
// it to.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/warps/warps.hpp"

namespace treadle::compiler::warps {

using namespace llvm;

namespace {

// Gives each barrier and subgroup operation a block of its own.
DenseMap<BasicBlock*, CallInst*> isolate_meetings(Function& function) {
  std::vector<CallInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (builtin_of(instruction) == Builtin::barrier || is_subgroup_operation(instruction))
      calls.push_back(cast<CallInst>(&instruction));
  DenseMap<BasicBlock*, CallInst*> meetings;
  for (CallInst* call : calls) {
    BasicBlock* block = call->getParent()->splitBasicBlock(call, "meeting");
    BasicBlock* after = block->splitBasicBlock(call->getNextNode());
    meetings[block] = call;
    if (call->use_empty()) continue;
    // A thread that has left a loop still comes by, and must keep the result of its own last turn.
    auto* copy = new FreezeInst(call, "", after->begin());
    call->replaceUsesWithIf(copy, [&](Use& use) { return use.getUser() != copy; });
  }
  return meetings;
}

class Converger {
 public:
  explicit Converger(Function& function) : function_(function), builder_(function.getContext()) {}

  std::vector<Meeting> run() {
    BasicBlock& entry = function_.getEntryBlock();
    split_entry(function_);
    calls_ = isolate_meetings(function_);
    run_llvm(function_, "reg2mem");
    form_segments();

    next_ = add_variable(function_);
    entry.getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(&entry);
    if (!meeting_loops_.empty()) prepare_votes();
    lay_out(nullptr);
    builder_.CreateRetVoid();
    return meetings_;
  }

 private:
  struct Segment {
    // The innermost loop that has both this segment and a meeting.
    const Loop* loop;
    std::vector<BasicBlock*> blocks;
  };

  const Loop* meeting_loop(const Loop* loop) const {
    while (loop && !meeting_loops_.contains(loop)) loop = loop->getParentLoop();
    return loop;
  }

  // In this order a segment comes after all that lead to it, but for the way round a loop.
  void form_segments() {
    loops_.analyze(DominatorTree(function_));
    for (BasicBlock* block : make_first_range(calls_))
      for (const Loop* loop = loops_.getLoopFor(block); loop; loop = loop->getParentLoop()) meeting_loops_.insert(loop);
    DenseMap<BasicBlock*, size_t> segment_of;
    for (BasicBlock* block : ReversePostOrderTraversal<BasicBlock*>(function_.getEntryBlock().getSingleSuccessor())) {
      const Loop* loop = meeting_loop(loops_.getLoopFor(block));
      SmallVector<size_t> sources;
      for (BasicBlock* source : predecessors(block))
        if (auto known = segment_of.find(source); known != segment_of.end()) sources.push_back(known->second);
      bool joins = !sources.empty() && all_equal(sources) && segments_[sources[0]].loop == loop &&
                   !calls_.contains(block) && !calls_.contains(segments_[sources[0]].blocks[0]);
      if (!joins) {
        numbers_[block] = segments_.size();
        segments_.push_back({loop, {}});
      }
      segment_of[block] = joins ? sources[0] : segments_.size() - 1;
      segments_[segment_of[block]].blocks.push_back(block);
    }
  }

  BasicBlock* add_block() { return BasicBlock::Create(function_.getContext(), "", &function_); }
  Value* load(Value* address) { return builder_.CreateLoad(builder_.getInt32Ty(), address); }
  Value* number(BasicBlock* head) { return builder_.getInt32(numbers_.at(head)); }
  Value* is_next(BasicBlock* head) { return builder_.CreateICmpEQ(load(next_), number(head)); }

  void lay_out(const Loop* loop) {
    for (const Segment& segment : segments_) {
      BasicBlock* head = segment.blocks[0];
      if (segment.loop == loop && calls_.contains(head))
        lay_meeting(*head);
      else if (segment.loop == loop)
        lay_segment(segment);
      else if (segment.loop && segment.loop->getHeader() == head && meeting_loop(segment.loop->getParentLoop()) == loop)
        lay_loop(*segment.loop);
    }
  }

  void lay_meeting(BasicBlock& block) {
    Value* active = is_next(&block);
    if (builtin_of(*calls_[&block]) != Builtin::barrier) meetings_.push_back({calls_[&block], active});
    builder_.CreateStore(builder_.CreateSelect(active, number(block.getSingleSuccessor()), load(next_)), next_);
    builder_.CreateBr(&block);
    block.getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(&block);
  }

  void lay_segment(const Segment& segment) {
    BasicBlock *head = segment.blocks[0], *after = add_block();
    builder_.CreateCondBr(is_next(head), head, after);
    for (BasicBlock* block : segment.blocks) {
      Instruction* end = block->getTerminator();
      if (isa<ReturnInst>(end)) {
        // `next` still names this segment, which is behind the thread.
        end->eraseFromParent();
        BranchInst::Create(after, block);
        continue;
      }
      for (auto [index, target] : enumerate(successors(end))) {
        bool inner_loop = target == head && !meeting_loops_.contains(loops_.getLoopFor(head));
        if (!numbers_.contains(target) || inner_loop) continue;
        builder_.SetInsertPoint(add_block());
        builder_.CreateStore(number(target), next_);
        builder_.CreateBr(after);
        end->setSuccessor(index, builder_.GetInsertBlock());
      }
    }
    builder_.SetInsertPoint(after);
  }

  void lay_loop(const Loop& loop) {
    BasicBlock *top = add_block(), *after = add_block();
    builder_.CreateBr(top);
    builder_.SetInsertPoint(top);
    lay_out(&loop);
    builder_.CreateCondBr(vote(is_next(loop.getHeader())), top, after);
    builder_.SetInsertPoint(after);
  }

  void prepare_votes() {
    votes_ = add_shared_words(*function_.getParent(), 2, "warp_votes");
    round_ = add_variable(function_);
    for (int word : {0, 1})
      builder_.CreateStore(builder_.getInt32(0), builder_.CreateConstGEP1_32(builder_.getInt32Ty(), votes_, word));
    call_builtin(builder_, Builtin::barrier, builder_.getVoidTy());
  }

  // Whether `wanted` holds in any thread. Those in favour write the round's number, so nothing needs clearing, and
  // rounds take turns at two words, so one barrier will do.
  Value* vote(Value* wanted) {
    Value* round = builder_.CreateAdd(load(round_), builder_.getInt32(1));
    builder_.CreateStore(round, round_);
    Value* word = builder_.CreateGEP(builder_.getInt32Ty(), votes_, builder_.CreateAnd(round, 1));
    BasicBlock *in_favour = add_block(), *count = add_block();
    builder_.CreateCondBr(wanted, in_favour, count);
    builder_.SetInsertPoint(in_favour);
    builder_.CreateStore(round, word);
    builder_.CreateBr(count);
    builder_.SetInsertPoint(count);
    call_builtin(builder_, Builtin::barrier, builder_.getVoidTy());
    return builder_.CreateICmpEQ(load(word), round);
  }

  Function& function_;
  IRBuilder<> builder_;
  DenseMap<BasicBlock*, CallInst*> calls_;
  LoopInfo loops_;
  SmallPtrSet<const Loop*, 8> meeting_loops_;
  std::vector<Segment> segments_;
  // Each segment's number, by its first block.
  DenseMap<BasicBlock*, uint32_t> numbers_;
  Value *next_ = nullptr, *round_ = nullptr, *votes_ = nullptr;
  std::vector<Meeting> meetings_;
};

}  // namespace

std::vector<Meeting> converge(Function& function) { return Converger(function).run(); }

}  // namespace treadle::compiler::warps
