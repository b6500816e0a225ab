#include "compiler/targets/cpu/carried.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/targets/cpu/shapes.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// Whether the value is the same wherever in a thread it is asked for.
bool is_fixed(Instruction& instruction) {
  return is_argument(instruction) || op_of(instruction) || builtin_of(instruction) == Builtin::hardware_group_id;
}

bool is_cheap(const Instruction& instruction) {
  if (instruction.isIntDivRem()) return isa<Constant>(instruction.getOperand(1));
  return instruction.getType()->isIntegerTy() &&
         isa<BinaryOperator, CastInst, ICmpInst, SelectInst, FreezeInst, MinMaxIntrinsic>(instruction);
}

}  // namespace

std::vector<std::vector<Instruction*>> Carried::live_at(ArrayRef<BasicBlock*> blocks) {
  std::vector<std::vector<Instruction*>> live(blocks.size());
  for (Instruction& value : instructions(blocks.front()->getParent())) {
    SmallPtrSet<BasicBlock*, 16> live_in;
    SmallVector<BasicBlock*> work;
    for (const Use& use : value.uses()) {
      auto* user = cast<Instruction>(use.getUser());
      work.push_back(isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(use) : user->getParent());
    }
    while (!work.empty())
      if (BasicBlock* block = work.pop_back_val(); block != value.getParent() && live_in.insert(block).second)
        append_range(work, predecessors(block));
    for (const auto [block, values] : zip(blocks, live))
      if (live_in.contains(block)) values.push_back(&value);
  }
  return live;
}

// What it costs to compute `value` again from fixed and shared values, if that is better than keeping it.
std::optional<unsigned> Carried::cost_of(Value* value) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || is_fixed(*instruction) || shapes_(value).uniform()) return 0;
  if (const auto known = costs_.find(value); known != costs_.end()) return known->second;
  // A stride saves gathers, and is computed in scalar registers. A vector competes with one load and one store.
  constexpr unsigned vector_cost = 16, max_cost = 64;
  std::optional<unsigned> total;
  if (is_cheap(*instruction)) total = shapes_(value).varying ? vector_cost : 1;
  for (Value* operand : instruction->operands()) {
    const auto cost = total ? cost_of(operand) : std::nullopt;
    total = cost && *total + *cost <= max_cost ? std::optional(*total + *cost) : std::nullopt;
  }
  return costs_[value] = total;
}

Value* Carried::restore(Value* value, BasicBlock* once, BasicBlock* each, Copies& copies) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction) return value;
  if (Value* copy = copies.lookup(instruction)) return copy;
  const bool shared = shapes_(value).uniform();
  // Arithmetic on a shared value is repeated too, so that what is known of its low bits stays known.
  const bool scales = is_cheap(*instruction) && shapes_(value).zeros != 0;
  if (is_fixed(*instruction) || instruction->getType()->isPointerTy() ||
      (shared ? scales : cost_of(value).has_value())) {
    Instruction* copy = instruction->clone();
    for (Use& operand : copy->operands()) operand = restore(operand, once, each, copies);
    copy->insertInto(each, each->end());
    return copies[instruction] = copy;
  }
  if (!slots_.contains(value)) slots_[value] = add_slot(value->getType(), shared);
  IRBuilder<> builder(shared ? once : each);
  Type* type = value->getType()->isIntegerTy(1) ? builder.getInt32Ty() : value->getType();
  return copies[instruction] =
             builder.CreateTrunc(builder.CreateLoad(type, address_of(builder, instruction)), value->getType());
}

Carried::Slot Carried::add_slot(Type* type, bool shared) {
  const uint64_t bytes = type->isIntegerTy(1) ? 4 : type->getScalarSizeInBits() / 8;
  return {shared ? scratch_.take(bytes, bytes) : scratch_.take(bytes * gang_.threads() * gang_.count), bytes, shared};
}

Value* Carried::address_of(IRBuilderBase& builder, const Instruction* value) const {
  const auto slot = slots_.find(value);
  return slot == slots_.end() ? nullptr : address_of(builder, slot->second);
}

Value* Carried::address_of(IRBuilderBase& builder, const Slot& slot) const {
  Value* offset = builder.getInt64(slot.start);
  if (!slot.shared) {
    Value* index = builder.CreateZExt(gang_index(builder, gang_), builder.getInt64Ty());
    Value* thread =
        builder.CreateAdd(builder.CreateMul(index, builder.getInt64(gang_.threads())), place_in_gang(builder, gang_));
    offset = builder.CreateAdd(builder.CreateMul(thread, builder.getInt64(slot.bytes)), offset);
  }
  return Scratch::address(builder, offset);
}

}  // namespace treadle::compiler::cpu
