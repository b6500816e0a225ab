#include "compiler/targets/cpu/private_sums.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "bundle/abi.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// Half of the first-level cache.
constexpr uint64_t copy_bytes = 16 << 10;

// The accesses to `root`, if all are additions of one type whose results and order do not matter.
SmallVector<AtomicRMWInst*> additions_to(const Argument& root, Function& function) {
  SmallVector<AtomicRMWInst*> additions;
  for (Instruction& instruction : instructions(function)) {
    auto* update = dyn_cast<AtomicRMWInst>(&instruction);
    // Either may tell another workgroup that the sums are complete.
    if (isa<FenceInst>(instruction) || (update && update->getOrdering() != AtomicOrdering::Monotonic)) return {};
    const auto access = access_of(instruction);
    if (!access || getUnderlyingObject(access->pointer->get()) != &root) continue;
    if (!update || !update->use_empty() || update->isVolatile() ||
        !is_contained({AtomicRMWInst::Add, AtomicRMWInst::FAdd}, update->getOperation()) ||
        (!additions.empty() && additions[0]->getType() != update->getType()))
      return {};
    additions.push_back(update);
  }
  return additions;
}

// Where a buffer starts, and its size in bytes.
std::pair<Value*, Value*> extent_of(IRBuilderBase& builder, const BufferInfo& buffer) {
  Type* wide = builder.getInt64Ty();
  Value* count = buffer.fixed_count != 0 ? builder.getInt64(buffer.fixed_count)
                                         : load_argument(builder, wide, buffer.offset + offsetof(abi::Span, count));
  return {load_argument(builder, wide, buffer.offset), builder.CreateMul(count, builder.getInt64(buffer.element_size))};
}

// Has `body` build what is done for each index below `count`, just before `at`.
void for_each_index(Instruction* at, Value* count, function_ref<void(IRBuilderBase&, Value*)> body) {
  IRBuilder<> builder(at);
  Instruction* some = SplitBlockAndInsertIfThen(builder.CreateIsNotNull(count), at, /*Unreachable=*/false);
  const auto [inside, index] = SplitBlockAndInsertSimpleForLoop(count, some->getIterator());
  builder.SetInsertPoint(inside);
  body(builder, index);
}

}  // namespace

PrivateSums::PrivateSums(Function& function, const KernelInfo& info, Scratch& scratch) : info_(info) {
  for (const auto [index, buffer] : enumerate(info.buffers)) {
    const Argument& root = *function.getArg(first_buffer_parameter + index);
    const SmallVector<AtomicRMWInst*> additions =
        root.use_empty() ? decltype(additions){} : additions_to(root, function);
    if (additions.empty()) continue;
    const Sums& sums =
        sums_.emplace_back(Sums{&buffer, additions[0]->getType(), scratch.take(copy_bytes), scratch.take(4, 4)});
    for (AtomicRMWInst* addition : additions) {
      auto* address = cast<GetElementPtrInst>(addition->getPointerOperand());
      IRBuilder<> builder(addition);
      Value* used = builder.CreateLoad(builder.getInt32Ty(), Scratch::address(builder, builder.getInt64(sums.used)));
      Instruction *own = nullptr, *common = nullptr;
      SplitBlockAndInsertIfThenElse(builder.CreateIsNotNull(used), addition, &own, &common);
      addition->moveBefore(common->getIterator());
      address->moveBefore(addition->getIterator());
      builder.SetInsertPoint(own);
      Value* in_copy =
          Scratch::address(builder, builder.CreateAdd(address->getOperand(1), builder.getInt64(sums.copy)));
      builder.Insert(addition->clone())->setOperand(AtomicRMWInst::getPointerOperandIndex(), in_copy);
    }
  }
}

// Zero unless the buffer fits, has no more elements than the call has threads, and is apart from the other buffers.
Value* PrivateSums::elements_to_copy(IRBuilderBase& builder, const Sums& sums) const {
  Function& entry = *builder.GetInsertBlock()->getParent();
  const auto [start, bytes] = extent_of(builder, *sums.buffer);
  const auto [x, y, z] = info_.group_size;
  Value* count = builder.CreateUDiv(bytes, builder.getInt64(sums.type->getScalarSizeInBits() / 8));
  Value* threads =
      builder.CreateMul(builder.CreateSub(entry.getArg(2), entry.getArg(1)), builder.getInt64(uint64_t{x} * y * z));
  SmallVector<Value*> conditions{builder.CreateICmpULE(bytes, builder.getInt64(copy_bytes)),
                                 builder.CreateICmpULE(count, threads)};
  for (const BufferInfo& other : info_.buffers) {
    if (&other == sums.buffer) continue;
    const auto [other_start, other_bytes] = extent_of(builder, other);
    conditions.push_back(builder.CreateICmpUGE(builder.CreateSub(other_start, start), bytes));
    conditions.push_back(builder.CreateICmpUGE(builder.CreateSub(start, other_start), other_bytes));
  }
  return builder.CreateSelect(builder.CreateAnd(conditions), builder.CreateTrunc(count, builder.getInt32Ty()),
                              builder.getInt32(0));
}

void PrivateSums::finish(Function& entry) const {
  if (sums_.empty()) return;
  // The other returns follow the report of a fault.
  const auto last = find_if(instructions(entry), [](const Instruction& instruction) {
    return isa<ReturnInst>(instruction) && !isa_and_nonnull<CallInst>(instruction.getPrevNode());
  });
  if (last == inst_end(entry)) return;
  Instruction* const end = &*last;
  for (const Sums& sums : sums_) {
    const bool real = sums.type->isFloatingPointTy();
    Constant* neutral = real ? ConstantFP::getNegativeZero(sums.type) : Constant::getNullValue(sums.type);
    Instruction* start = entry.front().getTerminator();
    IRBuilder<> prologue(start);
    Value* count = elements_to_copy(prologue, sums);
    Value* buffer = load_argument(prologue, prologue.getPtrTy(), sums.buffer->offset);
    Value* copy = prologue.CreatePtrAdd(entry.getArg(3), prologue.getInt64(sums.copy));
    prologue.CreateStore(count, prologue.CreatePtrAdd(entry.getArg(3), prologue.getInt64(sums.used)));
    for_each_index(start, count, [&](IRBuilderBase& builder, Value* index) {
      builder.CreateStore(neutral, builder.CreateGEP(sums.type, copy, index));
    });
    for_each_index(end, count, [&](IRBuilderBase& builder, Value* index) {
      Value* sum = builder.CreateLoad(sums.type, builder.CreateGEP(sums.type, copy, index));
      Type* bits = builder.getIntNTy(sums.type->getScalarSizeInBits());
      Value* changed = builder.CreateICmpNE(builder.CreateBitCast(sum, bits), builder.CreateBitCast(neutral, bits));
      builder.SetInsertPoint(SplitBlockAndInsertIfThen(changed, builder.GetInsertPoint(), /*Unreachable=*/false));
      builder.CreateAtomicRMW(real ? AtomicRMWInst::FAdd : AtomicRMWInst::Add,
                              builder.CreateGEP(sums.type, buffer, index), sum, {}, AtomicOrdering::Monotonic);
    });
  }
}

}  // namespace treadle::compiler::cpu
