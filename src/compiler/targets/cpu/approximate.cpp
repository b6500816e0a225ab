// The functions that GPUs have instructions for, as short Taylor series after an exact reduction of the argument.
#include <cmath>
#include <numbers>

#include "compiler/targets/cpu/arithmetic.hpp"

namespace treadle::compiler::cpu {
using namespace llvm;
namespace {

constexpr unsigned fraction_bits = 23;
constexpr double infinity = std::numeric_limits<double>::infinity();

struct Series {
  IRBuilderBase& builder;

  Value* real(double value) const { return ConstantFP::get(builder.getFloatTy(), value); }
  Value* bits(Value* value) const { return builder.CreateBitCast(value, builder.getInt32Ty()); }
  Value* from_bits(Value* value) const { return builder.CreateBitCast(value, builder.getFloatTy()); }
  Value* nearest(Value* value) const { return builder.CreateUnaryIntrinsic(Intrinsic::roundeven, value); }
  Value* integer(Value* value) const { return builder.CreateFreeze(builder.CreateFPToSI(value, builder.getInt32Ty())); }
  Value* multiply_add(Value* a, Value* b, Value* c) const {
    return builder.CreateIntrinsic(builder.getFloatTy(), Intrinsic::fmuladd, {a, b, c});
  }
  Value* if_below(Value* x, double limit, Value* then, Value* otherwise) const {
    return builder.CreateSelect(builder.CreateFCmpOLT(x, real(limit)), then, otherwise);
  }

  // The sum of `coefficient(k) * x^k` for k up to `degree`.
  Value* polynomial(Value* x, int degree, function_ref<double(int)> coefficient) const {
    Value* sum = real(coefficient(degree));
    for (int k = degree - 1; k >= 0; --k) sum = multiply_add(sum, x, real(coefficient(k)));
    return sum;
  }

  // 2^x = 2^n * e^(f ln 2) with |f| <= 1/2, where the term of degree 7 is 1.2e-7.
  Value* exp2(Value* x) const {
    Value* n = nearest(x);
    Value* power = polynomial(builder.CreateFSub(x, n), 6,
                              [](int k) { return std::pow(std::numbers::ln2, k) / std::tgamma(k + 1); });
    Value* scaled = from_bits(builder.CreateAdd(bits(power), builder.CreateShl(integer(n), fraction_bits)));
    return if_below(x, -126, real(0), if_below(x, 128, scaled, builder.CreateFMul(x, real(infinity))));
  }

  // x = 2^e * m with m within a factor of sqrt 2 of 1, and ln m = 2 atanh s with s = (m - 1) / (m + 1), under 0.172.
  Value* log2(Value* x) const {
    Value* exponent =
        builder.CreateAShr(builder.CreateSub(bits(x), bits(real(std::numbers::sqrt2 / 2))), fraction_bits);
    Value* m = from_bits(builder.CreateSub(bits(x), builder.CreateShl(exponent, fraction_bits)));
    Value* s = builder.CreateFDiv(builder.CreateFSub(m, real(1)), builder.CreateFAdd(m, real(1)));
    Value* series =
        polynomial(builder.CreateFMul(s, s), 3, [](int k) { return 2 * std::numbers::log2e / (2 * k + 1); });
    Value* result = multiply_add(s, series, builder.CreateSIToFP(exponent, builder.getFloatTy()));
    Value* special = if_below(x, 0, ConstantFP::getQNaN(builder.getFloatTy()), real(-infinity));
    return if_below(x, std::numeric_limits<float>::min(), special, if_below(x, infinity, result, x));
  }

  // sin(x + shift * pi) = +-sin r with |r| <= pi / 2, where the term of degree 13 is 5.7e-8.
  Value* sin(Value* x, double shift) const {
    constexpr double pi_high = 3.140625;  // eight bits, so that its product with a count of half turns is exact
    Value* n = nearest(multiply_add(x, real(std::numbers::inv_pi), real(shift)));
    Value* turns = builder.CreateFSub(n, real(shift));
    Value* r = multiply_add(turns, real(pi_high - std::numbers::pi), multiply_add(turns, real(-pi_high), x));
    Value* series =
        polynomial(builder.CreateFMul(r, r), 5, [](int k) { return std::pow(-1, k) / std::tgamma(2 * k + 2); });
    return from_bits(builder.CreateXor(bits(builder.CreateFMul(r, series)), builder.CreateShl(integer(n), 31)));
  }
};

}  // namespace

Value* approximate(IRBuilderBase& builder, builtin::Approximation function, Value* x) {
  using enum builtin::Approximation;
  const Series series{builder};
  switch (function) {
    case exp2: return series.exp2(x);
    case log2: return series.log2(x);
    case sin: return series.sin(x, 0);
    case cos: return series.sin(x, 0.5);
    case rsqrt: return builder.CreateFDiv(series.real(1), builder.CreateUnaryIntrinsic(Intrinsic::sqrt, x));
    case reciprocal: return builder.CreateFDiv(series.real(1), x);
    default: return builder.CreateUnaryIntrinsic(Intrinsic::sqrt, x);
  }
}

}  // namespace treadle::compiler::cpu
