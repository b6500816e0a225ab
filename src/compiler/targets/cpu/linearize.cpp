// Masks and phis become variables that each edge assigns, which LLVM then turns back into values.
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/passes/passes.hpp"
#include "compiler/targets/cpu/passes.hpp"
#include "compiler/targets/cpu/schedule.hpp"
#include "compiler/targets/cpu/shapes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

class Linearizer {
 public:
  Linearizer(Function& function, const Schedule& schedule)
      : function_(function), steps_(schedule.steps()), nodes_(steps_.size()), builder_(function.getContext()) {
    for (const auto [position, step] : enumerate(steps_))
      for (const unsigned target : step.targets) nodes_[target].is_header |= target <= position;
    for (unsigned position = 0; position + 1 < steps_.size(); ++position) {
      open(position);
      if (steps_[position].divergent || nodes_[position].may_be_idle)
        for (const unsigned target : steps_[position].targets) nodes_[target].may_be_idle |= target > position;
    }
    nodes_.back().entry = BasicBlock::Create(function.getContext(), "done", &function);
    ReturnInst::Create(function.getContext(), nodes_.back().entry);
    for (unsigned position = 0; position + 1 < steps_.size(); ++position) close(position);
    for (const Node& node : nodes_)
      for (const Phi& phi : node.phis) replace(*phi.original, phi.value);
    DominatorTree dominators(function);
    PromoteMemToReg(variables_, dominators);
  }

 private:
  struct Phi {
    PHINode* original;
    AllocaInst* variable;
    Value* value;
  };

  struct Node {
    // Where the gang enters: the block itself, or a test for any thread that wants it.
    BasicBlock* entry = nullptr;
    Value* mask = nullptr;
    // Where edges gather the mask, if no other block's will do.
    AllocaInst* mask_variable = nullptr;
    bool is_header = false;
    // Whether the block may run with no active thread.
    bool may_be_idle = false;
    SmallVector<Phi> phis;
  };

  // Whether every thread that ran the block's parent comes here.
  bool rejoins(unsigned position) const {
    for (unsigned earlier = steps_[position].parent; earlier < position; ++earlier)
      if (*max_element(steps_[earlier].targets) > position) return false;
    return !nodes_[position].is_header;
  }

  // Whether running the block with no active thread is harmless, and cheaper than a test that may be mispredicted.
  bool is_light(unsigned position) const {
    constexpr size_t max_instructions = 12;  // about the cost of a mispredicted branch
    const Schedule::Step& step = steps_[position];
    const auto harmless = [](const Instruction& instruction) {
      return !instruction.mayReadOrWriteMemory() && !builtin_of(instruction) && !instruction.isIntDivRem();
    };
    return step.targets.size() == 1 && !nodes_[step.targets[0]].is_header && step.block->size() <= max_instructions &&
           all_of(*step.block, harmless);
  }

  // Adds a variable for a block. It gets `initial` in the parent, before any edge assigns it.
  AllocaInst* add_variable(unsigned position, Constant* initial) {
    builder_.SetInsertPoint(function_.getEntryBlock().begin());
    variables_.push_back(builder_.CreateAlloca(initial->getType()));
    builder_.SetInsertPoint(steps_[steps_[position].parent].block->getTerminator());
    builder_.CreateStore(initial, variables_.back());
    return variables_.back();
  }

  Value* read(AllocaInst* variable) { return builder_.CreateLoad(variable->getAllocatedType(), variable); }

  // Gives a block its mask, its phis' values, and its test.
  void open(unsigned position) {
    const Schedule::Step& step = steps_[position];
    Node& node = nodes_[position];
    node.entry = step.block;
    for (PHINode& phi : step.block->phis()) {
      AllocaInst* variable = add_variable(position, PoisonValue::get(phi.getType()));
      builder_.SetInsertPoint(step.block->getFirstNonPHIIt());
      node.phis.push_back({&phi, variable, read(variable)});
    }
    if (step.waiting.empty()) {
      node.mask = builder_.getTrue();
      node.may_be_idle = false;
      return;
    }
    if (rejoins(position)) {
      node.mask = nodes_[step.parent].mask;
      node.may_be_idle = nodes_[step.parent].may_be_idle;
    } else {
      node.mask_variable = add_variable(position, builder_.getFalse());
      node.may_be_idle |= step.deferred;
    }
    const bool tested = node.may_be_idle && !is_light(position);
    if (tested) {
      node.entry = BasicBlock::Create(function_.getContext(), step.block->getName() + ".test", &function_, step.block);
      node.may_be_idle = false;
      builder_.SetInsertPoint(node.entry);
    } else {
      builder_.SetInsertPoint(step.block->getFirstNonPHIIt());
    }
    if (node.mask_variable) node.mask = read(node.mask_variable);
    if (tested) builder_.SetInsertPoint(step.block->getFirstNonPHIIt());
    call_op(builder_, Op::mask, {node.mask});
  }

  // Sends the threads in `mask` along an edge.
  void send(unsigned from, unsigned to, Value* mask) {
    const bool merges = steps_[to].merges;
    if (AllocaInst* variable = nodes_[to].mask_variable)
      builder_.CreateStore(merges ? builder_.CreateOr(read(variable), mask) : mask, variable);
    for (const Phi& phi : nodes_[to].phis) {
      Value* value = phi.original->getIncomingValueForBlock(steps_[from].block);
      builder_.CreateStore(merges ? builder_.CreateSelect(mask, value, read(phi.variable)) : value, phi.variable);
    }
  }

  // Where the gang goes from a block after which `target` is wanted too.
  BasicBlock* next(unsigned from, unsigned target) const {
    const std::set<unsigned>& waiting = steps_[from].waiting;
    return nodes_[waiting.empty() ? target : std::min(target, *waiting.begin())].entry;
  }

  // Replaces a block's branch.
  void close(unsigned position) {
    const Schedule::Step& step = steps_[position];
    const Node& node = nodes_[position];
    if (node.entry != step.block) {
      builder_.SetInsertPoint(node.entry);
      builder_.CreateCondBr(call_op(builder_, Op::any, {node.mask}), step.block, nodes_[*step.waiting.begin()].entry);
    }
    Instruction* branch = step.block->getTerminator();
    if (step.targets.size() == 2 && !step.divergent) {
      for (const auto [index, target] : enumerate(step.targets)) {
        builder_.SetInsertPoint(BasicBlock::Create(function_.getContext(), "", &function_, step.block->getNextNode()));
        send(position, target, node.mask);
        builder_.CreateBr(next(position, target));
        branch->setSuccessor(index, builder_.GetInsertBlock());
      }
      return;
    }
    builder_.SetInsertPoint(branch);
    SmallVector<Value*, 2> masks{node.mask};
    if (step.divergent) {
      // A logical and, because the condition may be poison in inactive threads.
      Value* condition = cast<BranchInst>(branch)->getCondition();
      masks = {builder_.CreateLogicalAnd(node.mask, condition),
               builder_.CreateLogicalAnd(node.mask, builder_.CreateNot(condition))};
    }
    for (const auto [target, mask] : zip(step.targets, masks)) send(position, target, mask);
    const unsigned first = step.targets.front() <= step.targets.back() ? 0 : 1;
    if (step.divergent && step.targets[first] <= position)
      builder_.CreateCondBr(call_op(builder_, Op::any, {masks[first]}), nodes_[step.targets[first]].entry,
                            next(position, step.targets[1 - first]));
    else
      builder_.CreateBr(next(position, step.targets[first]));
    branch->eraseFromParent();
  }

  Function& function_;
  const std::vector<Schedule::Step>& steps_;
  std::vector<Node> nodes_;
  std::vector<AllocaInst*> variables_;
  IRBuilder<> builder_;
};

}  // namespace

void linearize(Function& function, const Gang& gang) {
  Schedule schedule(function);
  const Shapes shapes(function, gang, &schedule);
  const Linearizer linearizer(function, schedule);
  run_llvm(function, "instsimplify");
}

}  // namespace treadle::compiler::cpu
