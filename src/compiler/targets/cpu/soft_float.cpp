// Conversions of f16 and fused multiply-add, for the x86-64 baseline.
#include "compiler/targets/cpu/arithmetic.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

// A float has 13 more bits of fraction than an f16, and its exponent's bias is greater by 127 - 15.
constexpr uint32_t extra_bits = 13, extra_bias = 112U << 23;

// The product of two floats is exact in a double. Rounding the sum to odd there makes the second rounding right.
Value* fma_of_floats(IRBuilderBase& builder, Value* a, Value* b, Value* c) {
  Type *real = builder.getDoubleTy(), *word = builder.getInt64Ty();
  Value* product = builder.CreateFMul(builder.CreateFPExt(a, real), builder.CreateFPExt(b, real));
  Value *addend = builder.CreateFPExt(c, real), *sum = builder.CreateFAdd(product, addend);
  Value* absorbed = builder.CreateFSub(sum, product);
  Value* lost_of_product = builder.CreateFSub(product, builder.CreateFSub(sum, absorbed));
  Value* error = builder.CreateFAdd(lost_of_product, builder.CreateFSub(addend, absorbed));
  Value* bits = builder.CreateBitCast(sum, word);
  Value* overshot = builder.CreateLShr(builder.CreateXor(bits, builder.CreateBitCast(error, word)), 63);
  Value* odd = builder.CreateBitCast(builder.CreateOr(builder.CreateSub(bits, overshot), 1), real);
  Value* inexact = builder.CreateFCmpONE(error, ConstantFP::getZero(real));
  return builder.CreateFPTrunc(builder.CreateSelect(inexact, odd, sum), builder.getFloatTy());
}

// Forms the exact sum in wide integers, and rounds it.
void define_fma_of_doubles(Function& function) {
  constexpr int fraction = 52, least_exponent = -1074, wide_bits = 192;
  // Beyond these distances between exponents the smaller term only breaks ties: the width of the other, plus three.
  constexpr int max_above = 106 + 3, max_below = 53 + 3;
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
  Type *real = builder.getDoubleTy(), *word = builder.getInt64Ty(), *wide = builder.getIntNTy(wide_bits);
  const auto number = [&](int64_t value) { return builder.getInt64(value); };
  const auto min = [&](Value* x, Value* y) { return builder.CreateBinaryIntrinsic(Intrinsic::smin, x, y); };
  const auto max = [&](Value* x, Value* y) { return builder.CreateBinaryIntrinsic(Intrinsic::smax, x, y); };
  const auto raised = [&](Value* x, Value* shift) { return builder.CreateShl(x, builder.CreateZExt(shift, wide)); };
  // A finite double as a signed integer times a power of two.
  const auto split = [&](Value* value) {
    Value* bits = builder.CreateBitCast(value, word);
    Value* steps =
        builder.CreateSub(max(builder.CreateAnd(builder.CreateLShr(bits, fraction), 0x7ff), number(1)), number(1));
    Value* magnitude = builder.CreateSub(builder.CreateAnd(bits, INT64_MAX), builder.CreateShl(steps, fraction));
    Value* integer = builder.CreateSelect(builder.CreateIsNeg(bits), builder.CreateNeg(magnitude), magnitude);
    return std::pair{builder.CreateSExt(integer, wide), builder.CreateAdd(steps, number(least_exponent))};
  };
  Value *a = function.getArg(0), *b = function.getArg(1), *c = function.getArg(2);
  const auto [a_integer, a_exponent] = split(a);
  const auto [b_integer, b_exponent] = split(b);
  auto [c_integer, c_exponent] = split(c);
  Value* product_exponent =
      max(builder.CreateAdd(a_exponent, b_exponent), builder.CreateSub(c_exponent, number(max_above)));
  c_exponent = max(c_exponent, builder.CreateSub(product_exponent, number(max_below)));
  Value* exponent = min(product_exponent, c_exponent);
  Value* product = raised(builder.CreateMul(a_integer, b_integer), builder.CreateSub(product_exponent, exponent));
  Value* sum = builder.CreateAdd(product, raised(c_integer, builder.CreateSub(c_exponent, exponent)));

  // Bring the result's last place to bit `point`, which leaves the top bit free for a carry.
  constexpr int point = wide_bits - 2 - fraction;
  Value* magnitude = builder.CreateBinaryIntrinsic(Intrinsic::abs, sum, builder.getFalse());
  Value* zeros =
      builder.CreateTrunc(builder.CreateBinaryIntrinsic(Intrinsic::ctlz, magnitude, builder.getFalse()), word);
  Value* above_least = builder.CreateAdd(exponent, number(point - least_exponent));
  Value* shift = min(builder.CreateSub(zeros, number(1)), above_least);
  magnitude = raised(magnitude, shift);
  Value* bias = builder.CreateAdd(builder.CreateAnd(builder.CreateLShr(magnitude, point), 1),
                                  builder.getInt(APInt::getLowBitsSet(wide_bits, point - 1)));
  Value* rounded = builder.CreateTrunc(builder.CreateLShr(builder.CreateAdd(magnitude, bias), point), word);
  Value* bits = builder.CreateAdd(builder.CreateShl(builder.CreateSub(above_least, shift), fraction), rounded);
  bits =
      builder.CreateBinaryIntrinsic(Intrinsic::umin, bits, builder.CreateBitCast(ConstantFP::getInfinity(real), word));
  Value* result = builder.CreateBitCast(bits, real);
  result = builder.CreateSelect(builder.CreateIsNeg(sum), builder.CreateFNeg(result), result);
  result = builder.CreateSelect(builder.CreateIsNull(sum), ConstantFP::getZero(real), result);

  // Zeros, infinities and NaNs need only one rounding, or none.
  const auto is = [&](Value* value, FPClassTest kinds) { return builder.createIsFPClass(value, kinds); };
  const FPClassTest special = fcZero | fcInf | fcNan;
  Value* plain = builder.CreateFMul(a, b);
  result = builder.CreateSelect(is(c, special), builder.CreateSelect(is(c, fcZero), plain, c), result);
  builder.CreateRet(
      builder.CreateSelect(builder.CreateOr(is(a, special), is(b, special)), builder.CreateFAdd(plain, c), result));
}

}  // namespace

Value* soft_f16_to_f32(IRBuilderBase& builder, Value* bits) {
  Type *word = builder.getInt32Ty(), *real = builder.getFloatTy();
  Value* magnitude = builder.CreateAnd(builder.CreateZExt(bits, word), 0x7fff);
  Value* sign = builder.CreateShl(builder.CreateXor(builder.CreateZExt(bits, word), magnitude), 16);
  Value* is_finite = builder.CreateICmpULT(magnitude, builder.getInt32(0x7c00));
  Value* bias = builder.CreateSelect(is_finite, builder.getInt32(extra_bias), builder.getInt32(2 * extra_bias));
  Value* normal = builder.CreateAdd(builder.CreateShl(magnitude, extra_bits), bias);
  Value* tiny = builder.CreateFMul(builder.CreateSIToFP(magnitude, real), ConstantFP::get(real, 0x1p-24));
  Value* is_tiny = builder.CreateICmpULT(magnitude, builder.getInt32(0x400));
  return builder.CreateBitCast(
      builder.CreateOr(builder.CreateSelect(is_tiny, builder.CreateBitCast(tiny, word), normal), sign), real);
}

Value* soft_f32_to_f16(IRBuilderBase& builder, Value* value) {
  Type *word = builder.getInt32Ty(), *real = builder.getFloatTy();
  Value* absolute = builder.CreateUnaryIntrinsic(Intrinsic::fabs, value);
  Value* magnitude = builder.CreateBitCast(absolute, word);
  Value* odd = builder.CreateAnd(builder.CreateLShr(magnitude, extra_bits), 1);
  Value* rounded =
      builder.CreateAdd(builder.CreateAdd(magnitude, odd), builder.getInt32((1U << (extra_bits - 1)) - 1 - extra_bias));
  Value* result =
      builder.CreateBinaryIntrinsic(Intrinsic::umin, builder.CreateLShr(rounded, extra_bits), builder.getInt32(0x7c00));
  // The last place of one half is that of a denormal f16, so the addition does the rounding.
  Value* tiny =
      builder.CreateAnd(builder.CreateBitCast(builder.CreateFAdd(absolute, ConstantFP::get(real, 0.5)), word), 0x7ff);
  result = builder.CreateSelect(builder.CreateFCmpOLT(absolute, ConstantFP::get(real, 0x1p-14)), tiny, result);
  result = builder.CreateSelect(builder.CreateFCmpUNO(value, value), builder.getInt32(0x7e00), result);
  Value* sign = builder.CreateAnd(builder.CreateLShr(builder.CreateBitCast(value, word), 16), 0x8000);
  return builder.CreateTrunc(builder.CreateOr(result, sign), builder.getInt16Ty());
}

Value* soft_fma(IRBuilderBase& builder, Value* a, Value* b, Value* c) {
  Type* real = a->getType();
  if (real->isFloatTy()) return fma_of_floats(builder, a, b, c);
  Module& module = *builder.GetInsertBlock()->getModule();
  auto* function = cast<Function>(module.getOrInsertFunction("soft.fma", real, real, real, real).getCallee());
  if (function->empty()) {
    function->setLinkage(GlobalValue::InternalLinkage);
    function->setDoesNotAccessMemory();
    function->setDoesNotThrow();
    function->setWillReturn();
    define_fma_of_doubles(*function);
  }
  return builder.CreateCall(function, {a, b, c});
}

}  // namespace treadle::compiler::cpu
