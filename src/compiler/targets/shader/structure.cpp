// Follows Ramsey, "Beyond Relooper": a block with one way in is written where it is branched to, and any other after
// the statement of the block that dominates it. A jump out of several statements sets a flag that each of them tests.
#include "compiler/targets/shader/structure.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>

namespace treadle::compiler::shader {
namespace {

using llvm::BasicBlock;
using Kind = Statement::Kind;
using List = std::vector<Statement>;

// Past this depth a branch jumps from its shorter side and goes on flat: compilers of shaders limit nesting to
// about 60.
constexpr unsigned max_depth = 16;

// Past this many statements round one another, the blocks that follow them are written in a row, each under its flag.
constexpr size_t max_enclosing = 16;

// The most instructions of a loop's exit that are written inside the loop, where threads run them at different times.
constexpr size_t max_inlined_exit = 16;

bool only_returns(const BasicBlock& block) { return llvm::succ_empty(&block) && block.size() == 1; }

bool falls_through(const List& list) {
  if (list.empty()) return true;
  const Statement& last = list.back();
  if (last.kind == Kind::branch) return falls_through(last.body) || falls_through(last.otherwise);
  return last.kind != Kind::leave && last.kind != Kind::stop;
}

void append(List& list, List more) { std::ranges::move(more, std::back_inserter(list)); }

// Calls `visit` with each list that ends by leaving `list`, and whether its flag is already set.
void for_each_jump(List& list, bool flagged, llvm::function_ref<void(List&, bool)> visit) {
  for (Statement& statement : list)
    if (statement.kind == Kind::branch || statement.kind == Kind::flagged) {
      for_each_jump(statement.body, statement.kind == Kind::flagged, visit);
      for_each_jump(statement.otherwise, false, visit);
    }
  if (!list.empty() && list.back().kind == Kind::leave) visit(list, flagged);
}

// Has each jump out of `body` set its flag, unless it goes to `follower`, and adds its target to `targets`.
void flag_jumps(List& body, BasicBlock* follower, llvm::SetVector<BasicBlock*>& targets) {
  for_each_jump(body, false, [&](List& jump, bool flagged) {
    BasicBlock* target = jump.back().target;
    if (target == follower) return;
    targets.insert(target);
    if (!flagged) jump.insert(jump.end() - 1, {.kind = Kind::set, .target = target});
  });
}

void pass_on_jumps(const llvm::SetVector<BasicBlock*>& targets, List& list) {
  for (BasicBlock* target : targets)
    list.push_back({.kind = Kind::flagged, .target = target, .body = {{.kind = Kind::leave, .target = target}}});
}

// Wraps `body` in a statement that ends where `follower` begins. Jumps to anywhere else go on after it.
List enclose(Kind kind, List body, BasicBlock* follower) {
  bool is_left = false, needs_flag = false;
  for_each_jump(body, false, [&](List& jump, bool flagged) {
    is_left |= jump.back().target == follower;
    needs_flag |= jump.back().target == follower && flagged;
  });
  if (kind == Kind::once && !is_left) return body;

  llvm::SetVector<BasicBlock*> further;
  flag_jumps(body, follower, further);
  List list;
  if (needs_flag) list.push_back({.kind = Kind::set, .target = follower, .sense = false});
  list.push_back({.kind = kind, .body = std::move(body)});
  pass_on_jumps(further, list);
  return list;
}

// Throughout, `next` is the block that control reaches by running off the end of `out`. Methods that return a block
// leave it for the caller to write next, which keeps the recursion as shallow as the nesting.
class Structurer {
 public:
  explicit Structurer(llvm::Function& function) : dominators_(function), loops_(dominators_) {
    const llvm::ReversePostOrderTraversal<llvm::Function*> order(&function);
    order_.assign(order.begin(), order.end());
    for (BasicBlock* block : order)
      if (!block->isEntryBlock() && !only_returns(*block)) place(block);
    for (BasicBlock* block : llvm::reverse(order))
      if (const unsigned weight = ++weight_[block]; !block->isEntryBlock()) weight_[dominator(block)] += weight;
  }

  void write(BasicBlock* block, BasicBlock* next, List& out) {
    while (block) block = loops_.isLoopHeader(block) ? write_loop(block, next, out) : write_block(block, next, out);
  }

 private:
  BasicBlock* dominator(BasicBlock* block) const { return dominators_.getNode(block)->getIDom()->getBlock(); }

  void place(BasicBlock* block) {
    BasicBlock* parent = dominator(block);
    llvm::Loop* left = nullptr;
    for (llvm::Loop* loop = loops_.getLoopFor(parent); loop && !loop->contains(block); loop = loop->getParentLoop())
      left = loop;
    const bool merges = block->hasNPredecessorsOrMore(loops_.isLoopHeader(block) ? 3 : 2);
    if (!merges && (!left || is_short_exit(block))) return;
    (left ? after_loop_[left->getHeader()] : after_block_[parent]).push_back(block);
    placed_.insert(block);
  }

  bool is_short_exit(BasicBlock* block) const {
    const auto converges = [](const llvm::Instruction& instruction) {
      const auto* call = dyn_cast<llvm::CallInst>(&instruction);
      return call && call->isConvergent();
    };
    const llvm::Loop* loop = loops_.getLoopFor(block);
    return dominators_.getNode(block)->isLeaf() && block->size() <= max_inlined_exit &&
           llvm::none_of(*block, converges) && !(loop && loop->isLoopLatch(block));
  }

  using Writer = llvm::function_ref<BasicBlock*(BasicBlock* next, List& out)>;

  // Takes over the followers of the blocks in the same loop that `start` dominates and its last follower does not.
  std::vector<BasicBlock*> gather_followers(BasicBlock* start, llvm::ArrayRef<BasicBlock*> followers) {
    const llvm::Loop* loop = loops_.getLoopFor(followers.back());
    llvm::SmallPtrSet<BasicBlock*, 32> gathered(followers.begin(), followers.end());
    for (BasicBlock* block : order_) {
      if (!dominators_.properlyDominates(start, block) || dominators_.dominates(followers.back(), block)) continue;
      const llvm::Loop* own = loops_.getLoopFor(block);
      if (own == loop) gathered.insert_range(std::exchange(after_block_[block], {}));
      if (loops_.isLoopHeader(block) && own->getParentLoop() == loop)
        gathered.insert_range(std::exchange(after_loop_[block], {}));
    }
    std::vector<BasicBlock*> all;
    llvm::copy_if(order_, std::back_inserter(all), [&](BasicBlock* block) { return gathered.contains(block); });
    return all;
  }

  // As `write_before`, with no statement inside another.
  BasicBlock* write_in_a_row(llvm::ArrayRef<BasicBlock*> followers, List& out, Writer first) {
    llvm::SetVector<BasicBlock*> targets;
    const auto part = [&](Writer begin) {
      List list;
      write(begin(nullptr, list), nullptr, list);
      flag_jumps(list, nullptr, targets);
      return Statement{.kind = Kind::once, .body = std::move(list)};
    };
    for (BasicBlock* follower : followers) out.push_back({.kind = Kind::set, .target = follower, .sense = false});
    out.push_back(part(first));
    for (BasicBlock* follower : followers.drop_back())
      out.push_back(
          {.kind = Kind::flagged, .target = follower, .body = {part([&](BasicBlock*, List&) { return follower; })}});
    targets.remove_if([&](BasicBlock* target) { return llvm::is_contained(followers, target); });
    pass_on_jumps(targets, out);
    return followers.back();
  }

  // Writes `first`, the statement of `start`, then each of `followers` but the last. Those before one can jump to it.
  BasicBlock* write_before(BasicBlock* start, llvm::ArrayRef<BasicBlock*> followers, BasicBlock* next, List& out,
                           Writer first) {
    if (followers.empty()) return first(next, out);
    if (enclosing_ + followers.size() > max_enclosing)
      return write_in_a_row(gather_followers(start, followers), out, first);
    List list;
    enclosing_ += followers.size();
    BasicBlock* pending = first(followers.front(), list);
    for (BasicBlock* follower : followers) {
      write(pending, follower, list);
      --enclosing_;
      list = enclose(Kind::once, std::move(list), follower);
      pending = follower;
    }
    append(out, std::move(list));
    return pending;
  }

  // The one latch comes last in its loop, so going round again is running off the end of the body.
  BasicBlock* write_loop(BasicBlock* header, BasicBlock* next, List& out) {
    return write_before(header, after_loop_.lookup(header), next, out, [&](BasicBlock* follower, List& list) {
      List body;
      ++depth_;
      write(write_block(header, header, body), header, body);
      --depth_;
      append(list, enclose(Kind::loop, std::move(body), follower));
      return nullptr;
    });
  }

  BasicBlock* write_block(BasicBlock* block, BasicBlock* next, List& out) {
    return write_before(block, after_block_.lookup(block), next, out,
                        [&](BasicBlock* follower, List& list) -> BasicBlock* {
                          list.push_back({.kind = Kind::code, .block = block});
                          if (BasicBlock* target = block->getUniqueSuccessor())
                            return write_edge(block, target, follower, list);
                          if (!llvm::succ_empty(block)) return write_branch(block, follower, list);
                          list.push_back({.kind = Kind::stop});
                          return nullptr;
                        });
  }

  BasicBlock* write_edge(BasicBlock* from, BasicBlock* target, BasicBlock* next, List& out) {
    if (!target->phis().empty()) out.push_back({.kind = Kind::edge, .block = from, .target = target});
    if (target == next) return nullptr;
    if (only_returns(*target))
      out.push_back({.kind = Kind::stop});
    else if (placed_.contains(target))
      out.push_back({.kind = Kind::leave, .target = target});
    else
      return target;
    return nullptr;
  }

  BasicBlock* write_branch(BasicBlock* block, BasicBlock* next, List& out) {
    auto* branch = cast<llvm::BranchInst>(block->getTerminator());
    const llvm::Loop* loop = loops_.getLoopFor(block);
    const auto exits = [&](BasicBlock* target) { return loop && !loop->contains(target); };
    const auto length = [&](BasicBlock* target) {
      return std::pair(!exits(target), placed_.contains(target) ? 0 : weight_.lookup(target));
    };
    const bool sense = length(branch->getSuccessor(0)) <= length(branch->getSuccessor(1));
    BasicBlock *shorter = branch->getSuccessor(sense ? 0 : 1), *longer = branch->getSuccessor(sense ? 1 : 0);
    Statement statement{.kind = Kind::branch, .condition = branch->getCondition(), .sense = sense};
    const auto write_side = [&](BasicBlock* target, BasicBlock* follower, List& list) {
      ++depth_;
      write(write_edge(block, target, follower, list), follower, list);
      --depth_;
    };
    const bool must_jump = exits(shorter) || depth_ >= max_depth;
    write_side(shorter, must_jump ? nullptr : next, statement.body);
    const bool flat = must_jump || !falls_through(statement.body);
    if (!flat) write_side(longer, next, statement.otherwise);
    if (statement.body.empty()) {
      std::swap(statement.body, statement.otherwise);
      statement.sense = !sense;
    }
    out.push_back(std::move(statement));
    return flat ? write_edge(block, longer, next, out) : nullptr;
  }

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::vector<BasicBlock*> order_;
  // The blocks that are written after another's statement, in reverse post-order.
  llvm::DenseMap<BasicBlock*, std::vector<BasicBlock*>> after_block_, after_loop_;
  llvm::SmallPtrSet<BasicBlock*, 32> placed_;
  // How many blocks each dominates.
  llvm::DenseMap<BasicBlock*, unsigned> weight_;
  unsigned depth_ = 0, enclosing_ = 0;
};

}  // namespace

std::vector<Statement> structure(llvm::Function& function) {
  List list;
  Structurer(function).write(&function.getEntryBlock(), nullptr, list);
  if (list.back().kind == Kind::stop) list.pop_back();
  return list;
}

}  // namespace treadle::compiler::shader
