// The functions of GLSL.std.450 that act on each element.
#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

namespace Intrinsic = llvm::Intrinsic;

namespace {

// Their names in the shader library. `Round` may break a tie either way, and `FMin` may do as it likes with NaN.
const std::map<uint32_t, std::string_view> functions = {
    {GLSLstd450Round, "round"},     {GLSLstd450RoundEven, "round"}, {GLSLstd450Trunc, "trunc"},
    {GLSLstd450FAbs, "abs"},        {GLSLstd450FSign, "sign"},      {GLSLstd450Floor, "floor"},
    {GLSLstd450Ceil, "ceil"},       {GLSLstd450Fract, "fract"},     {GLSLstd450Radians, "radians"},
    {GLSLstd450Degrees, "degrees"}, {GLSLstd450Sin, "sin"},         {GLSLstd450Cos, "cos"},
    {GLSLstd450Tan, "tan"},         {GLSLstd450Asin, "asin"},       {GLSLstd450Acos, "acos"},
    {GLSLstd450Atan, "atan"},       {GLSLstd450Sinh, "sinh"},       {GLSLstd450Cosh, "cosh"},
    {GLSLstd450Tanh, "tanh"},       {GLSLstd450Asinh, "asinh"},     {GLSLstd450Acosh, "acosh"},
    {GLSLstd450Atanh, "atanh"},     {GLSLstd450Atan2, "atan2"},     {GLSLstd450Pow, "pow"},
    {GLSLstd450Exp, "exp"},         {GLSLstd450Log, "log"},         {GLSLstd450Exp2, "exp2"},
    {GLSLstd450Log2, "log2"},       {GLSLstd450Sqrt, "sqrt"},       {GLSLstd450InverseSqrt, "rsqrt"},
    {GLSLstd450FMin, "min"},        {GLSLstd450NMin, "min"},        {GLSLstd450FMax, "max"},
    {GLSLstd450NMax, "max"},        {GLSLstd450FClamp, "clamp"},    {GLSLstd450NClamp, "clamp"},
    {GLSLstd450FMix, "mix"},        {GLSLstd450Step, "step"},       {GLSLstd450SmoothStep, "smoothstep"},
    {GLSLstd450Fma, "fma"}};

Scalars call_each(Reader& r, std::string_view name, std::span<const uint32_t> operands) {
  auto call = [&](auto... arguments) { return r.library(name, {arguments...}); };
  switch (operands.size()) {
    case 1: return each(call, r.numbers(operands[0]));
    case 2: return each(call, r.numbers(operands[0]), r.numbers(operands[1]));
    case 3: return each(call, r.numbers(operands[0]), r.numbers(operands[1]), r.numbers(operands[2]));
    default: throw Invalid("a function has the wrong number of operands");
  }
}

// `modf` and `frexp` give their second part after the first, or else through a pointer.
Scalars in_two_parts(Reader& r, const Instruction& in, std::string_view first, std::string_view second) {
  Scalars results = call_each(r, first, std::array{in[2]}), rest = call_each(r, second, std::array{in[2]});
  const Type& whole = r.types[in.type];
  bool by_pointer = !in.from(3).empty();
  const Type* type = by_pointer              ? r.pointer(in[3]).pointee.type
                     : whole.members.empty() ? nullptr
                                             : whole.members.back().type;
  if (!type || !type->held) throw Invalid("a function's second result is not of numbers");
  for (Value*& x : rest)
    x = x->getType()->isIntegerTy() ? r.builder.CreateSExtOrTrunc(x, type->held)
        : type->dtype == DType::f16 ? r.narrow(x)
                                    : x;
  if (by_pointer)
    store(r, r.pointer(in[3]), rest);
  else
    results.append(rest);
  return results;
}

}  // namespace

uint32_t standard_instruction(const Reader& r, const Instruction& in) {
  if (in.op != Op::OpExtInst) return GLSLstd450Bad;
  auto set = r.binary.strings.find(in[0]);
  return set != r.binary.strings.end() && set->second == "GLSL.std.450" ? in[1] : uint32_t{GLSLstd450Bad};
}

Result read_standard(Reader& r, const Instruction& in) {
  llvm::IRBuilder<>& b = r.builder;
  uint32_t which = standard_instruction(r, in);
  if (auto function = functions.find(which); function != functions.end())
    return call_each(r, function->second, in.from(2));
  auto unary = [&](auto function) { return each(function, r[in[2]].scalars); };
  auto with = [&](Intrinsic::ID id, const Scalars& first, size_t operand) {
    return each([&](Value* x, Value* y) { return b.CreateBinaryIntrinsic(id, x, y); }, first, r[in[operand]].scalars);
  };
  auto integer = [&](Value* like, int64_t value) { return llvm::ConstantInt::getSigned(like->getType(), value); };
  // Of zero, -1.
  auto highest_bit = [&](Value* x) {
    return b.CreateSub(integer(x, x->getType()->getScalarSizeInBits() - 1),
                       b.CreateBinaryIntrinsic(Intrinsic::ctlz, x, b.getFalse()));
  };
  // Slang asks for the position of a bit in 32 bits, whatever the operand's width.
  auto position = [&](Value* bit) { return b.CreateSExtOrTrunc(bit, r.types[in.type].held); };
  switch (which) {
    case GLSLstd450SAbs:
      return unary([&](Value* x) { return b.CreateBinaryIntrinsic(Intrinsic::abs, x, b.getFalse()); });
    case GLSLstd450SSign:
      return unary([&](Value* x) { return b.CreateIntrinsic(x->getType(), Intrinsic::scmp, {x, integer(x, 0)}); });
    case GLSLstd450UMin: return with(Intrinsic::umin, r[in[2]].scalars, 3);
    case GLSLstd450SMin: return with(Intrinsic::smin, r[in[2]].scalars, 3);
    case GLSLstd450UMax: return with(Intrinsic::umax, r[in[2]].scalars, 3);
    case GLSLstd450SMax: return with(Intrinsic::smax, r[in[2]].scalars, 3);
    case GLSLstd450UClamp: return with(Intrinsic::umin, with(Intrinsic::umax, r[in[2]].scalars, 3), 4);
    case GLSLstd450SClamp: return with(Intrinsic::smin, with(Intrinsic::smax, r[in[2]].scalars, 3), 4);
    case GLSLstd450FindUMsb: return unary([&](Value* x) { return position(highest_bit(x)); });
    case GLSLstd450FindSMsb:
      return unary(
          [&](Value* x) { return position(highest_bit(b.CreateSelect(b.CreateIsNeg(x), b.CreateNot(x), x))); });
    case GLSLstd450FindILsb:
      return unary([&](Value* x) {
        return position(b.CreateSelect(b.CreateIsNull(x), integer(x, -1),
                                       b.CreateBinaryIntrinsic(Intrinsic::cttz, x, b.getFalse())));
      });
    case GLSLstd450Ldexp:
      return each([&](Value* x, Value* n) { return r.library("ldexp", {x, b.CreateSExtOrTrunc(n, b.getInt32Ty())}); },
                  r.numbers(in[2]), r[in[3]].scalars);
    case GLSLstd450Modf:
    case GLSLstd450ModfStruct: return in_two_parts(r, in, "fraction", "trunc");
    case GLSLstd450Frexp:
    case GLSLstd450FrexpStruct: return in_two_parts(r, in, "significand", "exponent");
    default: return std::nullopt;
  }
}

}  // namespace treadle::compiler::spirv
