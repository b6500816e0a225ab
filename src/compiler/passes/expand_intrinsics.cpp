#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/passes/passes.hpp"

namespace treadle::compiler {

using namespace llvm;

namespace {

// Copies of up to this many words are written out, so that what they copy can stay in registers.
constexpr uint64_t max_unrolled_words = 64;

void expand_memory(MemIntrinsic& call) {
  const DataLayout& layout = call.getDataLayout();
  auto* copy = dyn_cast<MemTransferInst>(&call);
  auto known = [&](Value* pointer, MaybeAlign stated) {
    return std::max(stated.valueOrOne(), getKnownAlignment(pointer, layout));
  };
  Align to = known(call.getDest(), call.getDestAlign()),
        from = copy ? known(copy->getSource(), copy->getSourceAlign()) : to;
  // Words of four bytes suit most roots. A pointer that is copied in halves still comes out whole.
  Align width = std::min(
      {to, from, Align(1 << std::min(2U, computeKnownBits(call.getLength(), layout).countMinTrailingZeros()))});

  IRBuilder<> builder(&call);
  Type* word = builder.getIntNTy(8 * width.value());
  Value* fill = copy ? nullptr
                     : builder.CreateMul(builder.CreateZExt(cast<MemSetInst>(call).getValue(), word),
                                         builder.getInt(APInt::getSplat(8 * width.value(), APInt(8, 1))));
  auto read = [&](Value* index, uint64_t step) {
    return copy ? builder.CreateAlignedLoad(word, builder.CreateGEP(word, copy->getRawSource(), index),
                                            commonAlignment(from, step))
                : fill;
  };
  auto write = [&](Value* value, Value* index, uint64_t step) {
    builder.CreateAlignedStore(value, builder.CreateGEP(word, call.getRawDest(), index), commonAlignment(to, step));
  };
  Value* count = builder.CreateLShr(builder.CreateZExt(call.getLength(), builder.getInt64Ty()), Log2(width));
  if (auto* fixed = dyn_cast<ConstantInt>(count); fixed && fixed->getZExtValue() <= max_unrolled_words) {
    std::vector<Value*> words(fixed->getZExtValue());
    for (uint64_t i = 0; i < words.size(); ++i) words[i] = read(builder.getInt64(i), i * width.value());
    for (uint64_t i = 0; i < words.size(); ++i) write(words[i], builder.getInt64(i), i * width.value());
    return;
  }
  Value* backward = isa<MemMoveInst>(call) ? builder.CreateICmpULT(copy->getRawSource(), call.getRawDest()) : nullptr;
  Instruction* some = SplitBlockAndInsertIfThen(builder.CreateIsNotNull(count), &call, false);
  auto [body, index] = SplitBlockAndInsertSimpleForLoop(count, some->getIterator());
  builder.SetInsertPoint(body);
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  if (backward) index = builder.CreateSelect(backward, builder.CreateAdd(count, builder.CreateNot(index)), index);
  write(read(index, width.value()), index, width.value());
}

// The wrapped result, and whether it wrapped.
std::pair<Value*, Value*> checked_arithmetic(IRBuilder<>& builder, BinaryOpIntrinsic& call) {
  Value *a = call.getLHS(), *b = call.getRHS(), *result = builder.CreateBinOp(call.getBinaryOp(), a, b);
  if (call.getBinaryOp() == Instruction::Mul) {
    // It wrapped if |a| is more than the greatest magnitude that the product may have, divided by |b|.
    Type* type = a->getType();
    Value* limit = Constant::getAllOnesValue(type);
    if (call.isSigned()) {
      limit = builder.CreateAdd(builder.CreateLShr(limit, 1),
                                builder.CreateZExt(builder.CreateIsNeg(builder.CreateXor(a, b)), type));
      for (Value** factor : {&a, &b})
        *factor = builder.CreateBinaryIntrinsic(Intrinsic::abs, *factor, builder.getFalse());
    }
    Value* divisor = builder.CreateBinaryIntrinsic(Intrinsic::umax, b, ConstantInt::get(type, 1));
    return {result, builder.CreateAnd(builder.CreateIsNotNull(b),
                                      builder.CreateICmpUGT(a, builder.CreateUDiv(limit, divisor)))};
  }
  bool adds = call.getBinaryOp() == Instruction::Add;
  if (!call.isSigned()) return {result, adds ? builder.CreateICmpULT(result, a) : builder.CreateICmpULT(a, b)};
  return {result, builder.CreateIsNeg(
                      builder.CreateAnd(builder.CreateXor(a, result), builder.CreateXor(b, adds ? result : a)))};
}

Value* saturate(IRBuilder<>& builder, SaturatingInst& call) {
  auto [result, wrapped] = checked_arithmetic(builder, call);
  unsigned bits = result->getType()->getIntegerBitWidth();
  Value* limit =
      builder.getInt(call.getBinaryOp() == Instruction::Add ? APInt::getAllOnes(bits) : APInt::getZero(bits));
  if (call.isSigned())
    limit = builder.CreateXor(builder.CreateAShr(result, bits - 1), builder.getInt(APInt::getSignedMinValue(bits)));
  return builder.CreateSelect(wrapped, limit, result);
}

// On the bits, since a device may flush denormals or assume that nothing is NaN when it compares floats.
Value* classify(IRBuilder<>& builder, Value* value, FPClassTest wanted) {
  const fltSemantics& format = value->getType()->getFltSemantics();
  Value* bits = builder.CreateBitCast(value, builder.getIntNTy(APFloat::getSizeInBits(format)));
  APInt infinity = APFloat::getInf(format).bitcastToAPInt(), one(infinity.getBitWidth(), 1);
  APInt end = APInt::getSignedMinValue(infinity.getBitWidth());
  Value* magnitude = builder.CreateAnd(bits, builder.getInt(end - 1));
  // Each class is a range of magnitudes, from its start to that of the next.
  const std::pair<FPClassTest, APInt> classes[] = {
      {fcZero, one - 1}, {fcSubnormal, one},     {fcNormal, APFloat::getSmallestNormalized(format).bitcastToAPInt()},
      {fcInf, infinity}, {fcSNan, infinity + 1}, {fcQNan, APFloat::getQNaN(format).bitcastToAPInt()},
      {fcNone, end}};
  Value* result = builder.getFalse();
  for (size_t i = 0; classes[i].first != fcNone; ++i) {
    auto [both, start] = classes[i];
    if (!(wanted & both)) continue;
    Value* within = builder.CreateICmpULT(builder.CreateSub(magnitude, builder.getInt(start)),
                                          builder.getInt(classes[i + 1].second - start));
    if ((wanted & both) != both)
      within = builder.CreateAnd(within,
                                 wanted & both & fcNegative ? builder.CreateIsNeg(bits) : builder.CreateIsNotNeg(bits));
    result = builder.CreateOr(within, result);
  }
  return result;
}

// What stands for a call: itself if the hub has it, and null if it has no result.
Value* expand(IntrinsicInst& call) {
  IRBuilder<> builder(&call);
  if (auto* memory = dyn_cast<MemIntrinsic>(&call)) return expand_memory(*memory), nullptr;
  if (auto* saturating = dyn_cast<SaturatingInst>(&call)) return saturate(builder, *saturating);
  if (auto* checked = dyn_cast<WithOverflowInst>(&call)) {
    auto [result, wrapped] = checked_arithmetic(builder, *checked);
    return builder.CreateInsertValue(builder.CreateInsertValue(PoisonValue::get(call.getType()), result, 0), wrapped,
                                     1);
  }
  if (auto* compare = dyn_cast<CmpIntrinsic>(&call)) {
    auto holds = [&](CmpInst::Predicate predicate) {
      return builder.CreateZExt(builder.CreateICmp(predicate, compare->getLHS(), compare->getRHS()), call.getType());
    };
    return builder.CreateSub(holds(compare->getGTPredicate()), holds(compare->getLTPredicate()));
  }
  Value* first = call.arg_empty() ? nullptr : call.getArgOperand(0);
  switch (call.getIntrinsicID()) {
    case Intrinsic::fabs:
    case Intrinsic::copysign:
    case Intrinsic::sqrt:
    case Intrinsic::fma:
    case Intrinsic::fmuladd:
    case Intrinsic::floor:
    case Intrinsic::ceil:
    case Intrinsic::trunc:
    case Intrinsic::roundeven:
    case Intrinsic::minnum:
    case Intrinsic::maxnum:
    case Intrinsic::abs:
    case Intrinsic::smin:
    case Intrinsic::smax:
    case Intrinsic::umin:
    case Intrinsic::umax:
    case Intrinsic::ctpop:
    case Intrinsic::ctlz:
    case Intrinsic::cttz:
    case Intrinsic::bswap:
    case Intrinsic::bitreverse:
    case Intrinsic::fshl:
    case Intrinsic::fshr: return &call;
    case Intrinsic::assume:
    case Intrinsic::lifetime_start:
    case Intrinsic::lifetime_end:
    case Intrinsic::experimental_noalias_scope_decl:
    case Intrinsic::sideeffect:
    case Intrinsic::donothing:
    case Intrinsic::prefetch:
    case Intrinsic::var_annotation:
    case Intrinsic::stackrestore:
    case Intrinsic::invariant_end: return nullptr;
    case Intrinsic::stacksave:
    case Intrinsic::invariant_start: return PoisonValue::get(call.getType());
    case Intrinsic::expect:
    case Intrinsic::expect_with_probability:
    case Intrinsic::ptr_annotation:
    case Intrinsic::canonicalize: return first;
    case Intrinsic::is_constant: return builder.getFalse();
    case Intrinsic::rint:
    case Intrinsic::nearbyint: return builder.CreateUnaryIntrinsic(Intrinsic::roundeven, first);
    case Intrinsic::minimumnum: return builder.CreateMinNum(first, call.getArgOperand(1));
    case Intrinsic::maximumnum: return builder.CreateMaxNum(first, call.getArgOperand(1));
    case Intrinsic::is_fpclass: return classify(builder, first, static_cast<FPClassTest>(constant_argument(call, 1)));
    default:
      fail(call, "a kernel cannot use '" + call.getCalledFunction()->getName().str() + "', which not every device has");
  }
}

}  // namespace

void expand_intrinsics(Function& function) {
  std::vector<IntrinsicInst*> calls;
  for (Instruction& instruction : instructions(function))
    if (auto* call = dyn_cast<IntrinsicInst>(&instruction)) calls.push_back(call);
  for (IntrinsicInst* call : calls) {
    Value* replacement = expand(*call);
    if (replacement == call) continue;
    if (replacement) call->replaceAllUsesWith(replacement);
    call->eraseFromParent();
  }
}

}  // namespace treadle::compiler
