#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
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
    if (!visited_.insert(&instruction).second || checks_.owns(instruction)) return;
    if (auto* phi = dyn_cast<PHINode>(&instruction)) return declare(*phi);
    if (const auto op = op_of(instruction)) return visit_op(cast<CallInst>(instruction), *op);
    if (const auto builtin = builtin_of(instruction))
      return widen_subgroup_operation(widening_, cast<CallInst>(instruction), *builtin);
    if (isa<LoadInst, StoreInst>(instruction) && !is_indivisible(instruction))
      return widen_accesses(widening_, checks_, with_neighbours(instruction));
    if (!instruction.isTerminator() && !is_indivisible(instruction)) return widening_.define_pure(instruction);

    checks_.flush();
    if (access_of(instruction)) return widen_atomic(widening_, instruction);
    for (Use& operand : builder_.Insert(instruction.clone())->operands()) {
      if (!widening_.shapes(operand).uniform()) fail(instruction, "internal error: a divergent branch was left");
      operand = isa<BasicBlock>(operand) ? starts_[cast<BasicBlock>(operand)] : widening_.first(operand);
    }
  }

  // Visits the arithmetic that `value` comes from ahead of its turn. Fails if there is anything else to wait for.
  bool compute_early(Value* value) {
    auto* instruction = dyn_cast<Instruction>(value);
    if (!instruction || (visited_.contains(instruction) && !unfinished_.contains(instruction))) return true;
    if (!isa<BinaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst, MinMaxIntrinsic>(instruction) ||
        !all_of(instruction->operands(), [&](Value* operand) { return compute_early(operand); }))
      return false;
    visit(*instruction);
    return true;
  }

  // An access and, if it is a dense load, those like it from the same buffer that can be made at the same time. Their
  // addresses mostly rest on the same guesses, as in a stencil.
  ArrayRef<Instruction*> with_neighbours(Instruction& first) {
    const auto buffer_of = [&](Instruction& access) -> Value* {
      Value* pointer = getLoadStorePointerOperand(&access);
      if (!isa<LoadInst>(access) || is_indivisible(access) || in_scratch(pointer)) return nullptr;
      return widening_.shapes(pointer).dense() ? getUnderlyingObject(pointer) : nullptr;
    };
    unfinished_.clear();
    unfinished_.insert(&first);
    const Value* buffer = buffer_of(first);
    // Half of the registers can hold what is loaded.
    const size_t most = widening_.machine.registers / 2 / widening_.parts(&first).size();
    for (Instruction* next = first.getNextNode(); buffer && next && unfinished_.size() < most;
         next = next->getNextNode()) {
      if (next->mayHaveSideEffects() && op_of(*next) != Op::prefetch) break;
      if (visited_.contains(next) || buffer_of(*next) != buffer || !compute_early(getLoadStorePointerOperand(next)))
        continue;
      visited_.insert(next);
      unfinished_.insert(next);
    }
    return unfinished_.getArrayRef();
  }

  void visit_op(CallInst& call, Op op) {
    if (op == Op::check) return checks_.add(call);
    if (op == Op::prefetch) return widen_prefetch(widening_, call.getArgOperand(0));
    if (op == Op::assembly) return add_assembly(call);
    if (op == Op::mask) {
      checks_.flush();
      widening_.mask = call.getArgOperand(0);
      return;
    }
    for (const unsigned part : widening_.parts(&call))
      widening_.define(&call, part, {.first = op == Op::any ? any(call.getArgOperand(0)) : builder_.getInt32(part)});
  }

  void add_assembly(CallInst& call) {
    checks_.flush();
    InlineAsm* code =
        InlineAsm::get(call.getFunctionType(), call.getFnAttr(native_text).getValueAsString(), "r,r,~{memory}", true);
    builder_.CreateCall(code, {widening_.first(call.getArgOperand(0)), widening_.first(call.getArgOperand(1))});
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
  DenseSet<const Instruction*> visited_;
  // The accesses that are being widened together.
  SmallSetVector<Instruction*, 16> unfinished_;
  // The first and last new blocks of each old one.
  DenseMap<BasicBlock*, BasicBlock*> starts_, ends_;
};

}  // namespace

void widen(Function& function, const Gang& gang, const Machine& machine) {
  EliminateUnreachableBlocks(function);
  const Widener widener(function, gang, machine);
}

}  // namespace treadle::compiler::cpu
