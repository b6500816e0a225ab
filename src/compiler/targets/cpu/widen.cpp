#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/targets/cpu/passes.hpp"
#include "compiler/targets/cpu/widening.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

class Widener {
 public:
  Widener(Function& function, const Gang& gang, const Machine& machine)
      : widening_(function, gang, machine), checks_(widening_, function), builder_(widening_.builder) {
    const ReversePostOrderTraversal<Function*> blocks(&function);
    BasicBlock* const old_entry = &function.front();
    for (BasicBlock* block : blocks) {
      starts_[block] = BasicBlock::Create(function.getContext(), "", &function, old_entry);
      starts_[block]->takeName(block);
    }
    for (BasicBlock* block : blocks) {
      widening_.enter(starts_[block]);
      for (Instruction& instruction : *block) visit(instruction);
      ends_[block] = builder_.GetInsertBlock();
    }
    for (BasicBlock* block : blocks)
      for (BasicBlock* from : predecessors(block)) {
        widening_.enter(ends_[from]);
        for (PHINode& phi : block->phis()) connect(phi, from);
      }
    EliminateUnreachableBlocks(function);
  }

 private:
  void visit(Instruction& instruction) {
    if (checks_.owns(instruction)) return;
    if (auto* phi = dyn_cast<PHINode>(&instruction)) return declare(*phi);
    if (const auto op = op_of(instruction)) return visit_op(cast<CallInst>(instruction), *op);
    if (const auto builtin = builtin_of(instruction))
      return widen_subgroup_operation(widening_, cast<CallInst>(instruction), *builtin);
    if (isa<LoadInst, StoreInst>(instruction) && !is_indivisible(instruction))
      return widen_access(widening_, checks_, instruction);
    if (!instruction.isTerminator() && !is_indivisible(instruction)) return widening_.define_pure(instruction);

    checks_.flush();
    if (access_of(instruction)) return widen_atomic(widening_, instruction);
    for (Use& operand : builder_.Insert(instruction.clone())->operands()) {
      if (!widening_.shapes(operand).uniform()) fail(instruction, "internal error: a divergent branch was left");
      operand = isa<BasicBlock>(operand) ? starts_[cast<BasicBlock>(operand)] : widening_.first(operand);
    }
  }

  void visit_op(CallInst& call, Op op) {
    if (op == Op::check) return checks_.add(call);
    if (op == Op::mask) {
      checks_.flush();
      widening_.mask = call.getArgOperand(0);
      return;
    }
    for (const unsigned part : widening_.parts(&call))
      widening_.define(&call, part, {.first = op == Op::any ? any(call.getArgOperand(0)) : builder_.getInt32(part)});
  }

  Value* any(Value* condition) {
    const bool scalar = widening_.shapes(condition).scalar();
    Values values;
    for (const unsigned part : widening_.parts(condition))
      values.push_back(scalar ? widening_.first(condition, part) : widening_.vector(condition, part));
    Value* merged = builder_.CreateOr(values);
    return scalar ? merged : builder_.CreateIsNotNull(widening_.bits(merged));
  }

  // A guess cannot be made into a vector afterwards, so it goes round in both forms. Whichever is unused is removed.
  void declare(PHINode& phi) {
    const Shape shape = widening_.shapes(&phi);
    for (const unsigned part : widening_.parts(&phi)) {
      const auto add = [&](Type* type) { return builder_.CreatePHI(type, phi.getNumIncomingValues(), phi.getName()); };
      Widening::Form form;
      if (!shape.varying) form.first = add(phi.getType());
      if (!shape.proven()) form.vector = add(widening_.vector_of(phi.getType()));
      if (form.first && form.vector) form.guards = {add(builder_.getInt1Ty())};
      widening_.define(&phi, part, std::move(form));
    }
  }

  void connect(PHINode& phi, BasicBlock* from) {
    Value* incoming = phi.getIncomingValueForBlock(from);
    for (const unsigned part : widening_.parts(&phi)) {
      const auto add = [&](Value* to, Value* value) { cast<PHINode>(to)->addIncoming(value, ends_[from]); };
      const Widening::Form form = widening_.form(&phi, part), source = widening_.form(incoming, part);
      if (form.first) add(form.first, source.first);
      if (form.vector) add(form.vector, widening_.vector(incoming, part));
      if (!form.guards.empty())
        add(form.guards[0], source.guards.empty() ? builder_.getTrue() : builder_.CreateAnd(source.guards));
    }
  }

  Widening widening_;
  Checks checks_;
  IRBuilder<>& builder_;
  // The first and last new blocks of each old one.
  DenseMap<BasicBlock*, BasicBlock*> starts_, ends_;
};

}  // namespace

void widen(Function& function, const Gang& gang, const Machine& machine) {
  EliminateUnreachableBlocks(function);
  const Widener widener(function, gang, machine);
}

}  // namespace treadle::compiler::cpu
