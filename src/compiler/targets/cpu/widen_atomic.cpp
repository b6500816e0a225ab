// Atomic and volatile accesses: one for the whole part where its lanes can be combined first, else one for each thread.
#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/targets/cpu/widening.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// The address of an atomic or volatile access: the first operand of all but a store.
Value* address_of(Instruction& instruction) { return instruction.getOperand(isa<StoreInst>(instruction) ? 1 : 0); }

// Repeats `instruction` with other operands, and gives the value that it read.
Value* repeat(IRBuilder<>& builder, Instruction& instruction, function_ref<Value*(Value*)> operand) {
  const bool exclusive = in_scratch(address_of(instruction));
  Values operands;
  for (Value* original : instruction.operands()) operands.push_back(operand(original));
  // Working memory belongs to one thread of the processor, which needs no lock.
  if (auto* update = dyn_cast<AtomicRMWInst>(&instruction); update && exclusive) {
    Value* old = builder.CreateLoad(update->getType(), operands[0]);
    builder.CreateStore(buildAtomicRMWValue(update->getOperation(), builder, old, operands[1]), operands[0]);
    return old;
  }
  auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
  if (exchange && exclusive)
    return buildCmpXchgValue(builder, operands[0], operands[1], operands[2], exchange->getAlign()).first;
  Instruction* copy = builder.Insert(instruction.clone());
  for (const auto [use, value] : zip(copy->operands(), operands)) use = value;
  return exchange ? builder.CreateExtractValue(copy, 0) : copy;
}

// Whether the lanes' operands can be combined before they meet memory.
bool can_combine(const AtomicRMWInst& update) {
  switch (update.getOperation()) {
    case AtomicRMWInst::Add:
    case AtomicRMWInst::Sub: return true;
    case AtomicRMWInst::Or:
    case AtomicRMWInst::Xor:
    case AtomicRMWInst::UMax:
    case AtomicRMWInst::FAdd: return update.use_empty();
    default: return false;
  }
}

// One update for a gang whose lanes share the address. Each lane sees what it would after those before it.
Values combine(Widening& widening, AtomicRMWInst& update) {
  IRBuilder<>& builder = widening.builder;
  const auto operation = update.getOperation() == AtomicRMWInst::Sub ? AtomicRMWInst::Add : update.getOperation();
  const auto join = [&](Value* a, Value* b) { return buildAtomicRMWValue(operation, builder, a, b); };
  const auto splat = [&](Value* value) { return builder.CreateVectorSplat(widening.gang.lanes, value); };
  Value* total = update.isFloatingPointOperation() ? ConstantFP::getNegativeZero(update.getType())
                                                   : Constant::getNullValue(update.getType());
  Value* const neutral = splat(total);
  Values own, running;
  for (unsigned part = 0; part < widening.gang.parts(); ++part) {
    Value *operand = widening.vector(update.getValOperand(), part), *active = widening.active(part);
    own.push_back(active ? builder.CreateSelect(active, operand, neutral) : operand);
    running.push_back(join(splat(total), scan_lanes(widening, own.back(), cast<Constant>(neutral), join)));
    total = builder.CreateExtractElement(running.back(), widening.gang.lanes - 1);
  }
  Value* old = repeat(builder, update, [&](Value* operand) {
    return operand == update.getValOperand() ? total : widening.first(operand);
  });
  if (update.use_empty()) return running;
  for (const auto [result, operand] : zip(running, own))
    result = buildAtomicRMWValue(update.getOperation(), builder, splat(old), builder.CreateSub(result, operand));
  return running;
}

// An update of working memory by each thread of a full gang, with no loop: a histogram's inner step.
void update_all(Widening& widening, AtomicRMWInst& update) {
  IRBuilder<>& builder = widening.builder;
  auto* address = cast<GetElementPtrInst>(update.getPointerOperand());
  for (unsigned part = 0; part < widening.gang.parts(); ++part) {
    // Loading lanes takes fewer operations than extracting them, which `volatile` keeps LLVM from preferring.
    const auto spill = [&](Value* vector, Type* type) {
      Value* memory = widening.temporary(vector->getType());
      builder.CreateStore(vector, memory);
      return [&builder, memory, type](unsigned index) {
        return builder.CreateLoad(type, builder.CreateConstGEP1_32(type, memory, index), /*isVolatile=*/true);
      };
    };
    Value* offsets = widening.vector(address->getOperand(1), part);
    const auto pair =
        spill(builder.CreateTrunc(offsets, widening.vector_of(builder.getInt32Ty())), builder.getInt64Ty());
    const auto value = spill(widening.vector(update.getValOperand(), part), update.getType());
    // A load that is known to follow a store waits for the address of every store before it. So the offsets come
    // first, two to a register, or each would wait for the one before.
    SmallVector<Value*, 8> pairs;
    for (unsigned lane = 0; lane < widening.gang.lanes; lane += 2) pairs.push_back(pair(lane / 2));
    for (unsigned lane = 0; lane < widening.gang.lanes; ++lane)
      repeat(builder, update, [&](Value* operand) -> Value* {
        if (operand != address) return widening.shapes(operand).scalar() ? widening.first(operand, part) : value(lane);
        Value* offset = builder.CreateAnd(builder.CreateLShr(pairs[lane / 2], lane % 2 * 32), UINT32_MAX);
        return builder.CreatePtrAdd(widening.first(address->getPointerOperand()), offset);
      });
  }
}

// A loop over the active threads, whose operands and results pass through the stack.
Values one_by_one(Widening& widening, Instruction& instruction) {
  IRBuilder<>& builder = widening.builder;
  const unsigned threads = widening.gang.threads();
  DenseMap<Value*, Value*> arrays;
  for (Value* operand : instruction.operands())
    if (!widening.shapes(operand).uniform()) {
      Value* whole = widening.whole(operand);
      builder.CreateStore(whole, arrays[operand] = widening.temporary(whole->getType()));
    }
  Type* type = isa<AtomicCmpXchgInst>(instruction) ? instruction.getOperand(1)->getType() : instruction.getType();
  Value* results = instruction.use_empty() ? nullptr : widening.temporary(FixedVectorType::get(type, threads));
  Value* all =
      widening.active(0) ? widening.bits(widening.whole(widening.mask)) : builder.getInt(APInt::getAllOnes(threads));
  all = builder.CreateZExt(all, builder.getInt64Ty());

  BasicBlock *before = builder.GetInsertBlock(), *after = widening.add_block("threads.done"),
             *loop = widening.add_block("thread");
  builder.CreateBr(loop);
  builder.SetInsertPoint(loop);
  PHINode* left = builder.CreatePHI(builder.getInt64Ty(), 2);
  Value* thread = builder.CreateBinaryIntrinsic(Intrinsic::cttz, left, builder.getTrue());
  Value* result = repeat(builder, instruction, [&](Value* operand) -> Value* {
    if (!arrays.contains(operand)) return widening.first(operand);
    return builder.CreateLoad(operand->getType(), builder.CreateGEP(operand->getType(), arrays[operand], thread));
  });
  if (results) builder.CreateStore(result, builder.CreateGEP(type, results, thread));
  Value* rest = builder.CreateAnd(left, builder.CreateSub(left, builder.getInt64(1)));
  left->addIncoming(all, before);
  left->addIncoming(rest, loop);
  builder.CreateCondBr(builder.CreateIsNull(rest), after, loop);

  builder.SetInsertPoint(after);
  Values vectors;
  if (!results) return vectors;
  VectorType* vector = widening.vector_of(type);
  for (unsigned part = 0; part < widening.gang.parts(); ++part)
    vectors.push_back(builder.CreateLoad(vector, builder.CreateConstGEP1_32(vector, results, part)));
  return vectors;
}

void update_scratch(Widening& widening, AtomicRMWInst& update) {
  Conditions full;
  if (widening.active(0))
    full.insert(
        widening.builder.CreateIsNull(widening.builder.CreateNot(widening.bits(widening.whole(widening.mask)))));
  widening.branch(
      full, [&] { return update_all(widening, update), Values{}; }, [&] { return one_by_one(widening, update); });
}

}  // namespace

void widen_atomic(Widening& widening, Instruction& instruction) {
  auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  const bool one_address = widening.shapes(address_of(instruction)).uniform();
  Values results;
  if (one_address && isa<LoadInst>(instruction))
    results = {repeat(widening.builder, instruction, [&](Value* operand) { return widening.first(operand); })};
  else if (one_address && update && can_combine(*update))
    results = combine(widening, *update);
  else if (update && update->use_empty() && widening.gang.lanes > 1 && in_scratch(update->getPointerOperand()))
    update_scratch(widening, *update);
  else
    results = one_by_one(widening, instruction);
  if (!instruction.use_empty()) widening.define(&instruction, results);
}

}  // namespace treadle::compiler::cpu
