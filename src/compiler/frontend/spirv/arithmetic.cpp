// Arithmetic, comparisons and bits, an element at a time.
#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

using llvm::CmpInst;
using Binop = llvm::Instruction::BinaryOps;

namespace {

const std::map<Op, Binop> operators = {{Op::OpIAdd, Binop::Add},
                                       {Op::OpISub, Binop::Sub},
                                       {Op::OpIMul, Binop::Mul},
                                       {Op::OpUDiv, Binop::UDiv},
                                       {Op::OpSDiv, Binop::SDiv},
                                       {Op::OpUMod, Binop::URem},
                                       {Op::OpSRem, Binop::SRem},
                                       {Op::OpFAdd, Binop::FAdd},
                                       {Op::OpFSub, Binop::FSub},
                                       {Op::OpFMul, Binop::FMul},
                                       {Op::OpFDiv, Binop::FDiv},
                                       {Op::OpBitwiseAnd, Binop::And},
                                       {Op::OpBitwiseOr, Binop::Or},
                                       {Op::OpBitwiseXor, Binop::Xor},
                                       {Op::OpLogicalAnd, Binop::And},
                                       {Op::OpLogicalOr, Binop::Or},
                                       {Op::OpShiftLeftLogical, Binop::Shl},
                                       {Op::OpShiftRightLogical, Binop::LShr},
                                       {Op::OpShiftRightArithmetic, Binop::AShr}};

const std::map<Op, CmpInst::Predicate> comparisons = {{Op::OpIEqual, CmpInst::ICMP_EQ},
                                                      {Op::OpINotEqual, CmpInst::ICMP_NE},
                                                      {Op::OpLogicalEqual, CmpInst::ICMP_EQ},
                                                      {Op::OpLogicalNotEqual, CmpInst::ICMP_NE},
                                                      {Op::OpULessThan, CmpInst::ICMP_ULT},
                                                      {Op::OpULessThanEqual, CmpInst::ICMP_ULE},
                                                      {Op::OpUGreaterThan, CmpInst::ICMP_UGT},
                                                      {Op::OpUGreaterThanEqual, CmpInst::ICMP_UGE},
                                                      {Op::OpSLessThan, CmpInst::ICMP_SLT},
                                                      {Op::OpSLessThanEqual, CmpInst::ICMP_SLE},
                                                      {Op::OpSGreaterThan, CmpInst::ICMP_SGT},
                                                      {Op::OpSGreaterThanEqual, CmpInst::ICMP_SGE},
                                                      {Op::OpFOrdEqual, CmpInst::FCMP_OEQ},
                                                      {Op::OpFUnordEqual, CmpInst::FCMP_UEQ},
                                                      {Op::OpFOrdNotEqual, CmpInst::FCMP_ONE},
                                                      {Op::OpFUnordNotEqual, CmpInst::FCMP_UNE},
                                                      {Op::OpFOrdLessThan, CmpInst::FCMP_OLT},
                                                      {Op::OpFUnordLessThan, CmpInst::FCMP_ULT},
                                                      {Op::OpFOrdLessThanEqual, CmpInst::FCMP_OLE},
                                                      {Op::OpFUnordLessThanEqual, CmpInst::FCMP_ULE},
                                                      {Op::OpFOrdGreaterThan, CmpInst::FCMP_OGT},
                                                      {Op::OpFUnordGreaterThan, CmpInst::FCMP_UGT},
                                                      {Op::OpFOrdGreaterThanEqual, CmpInst::FCMP_OGE},
                                                      {Op::OpFUnordGreaterThanEqual, CmpInst::FCMP_UGE}};

// SPIRV-Tools does not check the operands of a specialisation constant's operation.
void check_types(const Value* x, const Value* y, bool real) {
  if (x->getType() != y->getType() || !(real ? x->getType()->isFloatingPointTy() : x->getType()->isIntegerTy()))
    throw Invalid("an instruction has operands of the wrong types");
}

Value* apply(Reader& r, Binop op, Value* x, Value* y) {
  llvm::IRBuilder<>& b = r.builder;
  // HLSL counts only the low bits of a shift, and the other languages leave that open.
  if (llvm::Instruction::isShift(op) && x->getType()->isIntegerTy() && y->getType()->isIntegerTy())
    y = b.CreateAnd(b.CreateZExtOrTrunc(y, x->getType()), x->getType()->getIntegerBitWidth() - 1);
  check_types(x, y, llvm::is_contained({Binop::FAdd, Binop::FSub, Binop::FMul, Binop::FDiv}, op));
  Value* result = b.CreateBinOp(op, x, y);
  return llvm::Instruction::isIntDivRem(op) && llvm::isa<llvm::Constant>(result) ? frozen(r, result) : result;
}

// The remainder with the sign of `y`.
Value* modulo(Reader& r, Value* x, Value* y) {
  llvm::IRBuilder<>& b = r.builder;
  Value* rest = apply(r, Binop::SRem, x, y);
  return b.CreateSelect(b.CreateAnd(b.CreateIsNotNull(rest), b.CreateIsNeg(b.CreateXor(rest, y))), b.CreateAdd(rest, y),
                        rest);
}

// The lowest `count` bits of the type of `like`, where `count` may be none or all.
Value* low_bits(Reader& r, Value* like, Value* count) {
  Value* ones = llvm::Constant::getAllOnesValue(like->getType());
  return r.builder.CreateSelect(r.builder.CreateIsNull(count), llvm::Constant::getNullValue(like->getType()),
                                apply(r, Binop::LShr, ones, r.builder.CreateNeg(count)));
}

Value* extract_field(Reader& r, Value* base, Value* offset, Value* count, bool sign) {
  llvm::IRBuilder<>& b = r.builder;
  Value* mask = low_bits(r, base, count);
  Value* field = b.CreateAnd(apply(r, Binop::LShr, base, offset), mask);
  Value* top = b.CreateXor(mask, b.CreateLShr(mask, 1));
  return sign ? b.CreateSub(b.CreateXor(field, top), top) : field;
}

Value* high_product(Reader& r, Value* x, Value* y, bool sign) {
  llvm::IRBuilder<>& b = r.builder;
  unsigned bits = x->getType()->getScalarSizeInBits();
  if (bits == 64) return r.library("high_product", {x, y, b.getInt1(sign)});
  llvm::Type* wide = b.getIntNTy(2 * bits);
  return b.CreateTrunc(b.CreateLShr(b.CreateMul(b.CreateIntCast(x, wide, sign), b.CreateIntCast(y, wide, sign)), bits),
                       x->getType());
}

Value* integer_dot(Reader& r, const Instruction& in, bool x_signed, bool y_signed, bool accumulates) {
  llvm::IRBuilder<>& b = r.builder;
  llvm::Type* type = r.types[in.type].held;
  Scalars x = r[in[0]].scalars, y = r[in[1]].scalars;
  if (!type || x.empty() || x.size() != y.size()) throw Invalid("a dot product has operands of the wrong types");
  Value* sum = llvm::Constant::getNullValue(type);
  if (x.size() * x[0]->getType()->getScalarSizeInBits() == 32 && x.size() != 2) {
    Value* packed = r.query(Builtin::dot4, {regroup(r, x, b.getInt32Ty())[0], regroup(r, y, b.getInt32Ty())[0],
                                            b.getInt32(0), b.getInt1(x_signed), b.getInt1(y_signed)});
    sum = b.CreateSExtOrTrunc(packed, type);
  } else {
    for (auto [p, q] : llvm::zip(x, y))
      sum = b.CreateAdd(b.CreateMul(b.CreateIntCast(p, type, x_signed), b.CreateIntCast(q, type, y_signed)), sum);
  }
  return accumulates ? b.CreateBinaryIntrinsic(x_signed ? llvm::Intrinsic::sadd_sat : llvm::Intrinsic::uadd_sat, sum,
                                               r.scalar(in[2]))
                     : sum;
}

}  // namespace

Result read_arithmetic(Reader& r, const Instruction& in) {
  llvm::IRBuilder<>& b = r.builder;
  auto unary = [&](auto function) { return each(function, r.numbers(in[0])); };
  auto binary = [&](auto function) { return each(function, r.numbers(in[0]), r.numbers(in[1])); };
  auto by = [&](Binop op) { return binary([&](Value* x, Value* y) { return apply(r, op, x, y); }); };
  auto with_second = [&](Binop op, auto second) {
    Scalars both = by(op);
    both.append(binary(second));
    return both;
  };
  auto fold = [&](Binop op) {
    Value* result = b.getInt1(op == Binop::And);
    for (Value* x : r[in[0]].scalars) result = apply(r, op, x, result);
    return result;
  };
  if (auto op = operators.find(in.op); op != operators.end()) return by(op->second);
  if (auto test = comparisons.find(in.op); test != comparisons.end())
    return binary([&](Value* x, Value* y) {
      check_types(x, y, CmpInst::isFPPredicate(test->second));
      return b.CreateCmp(test->second, x, y);
    });
  switch (in.op) {
    case Op::OpSNegate:
      return unary([&](Value* x) { return apply(r, Binop::Sub, llvm::Constant::getNullValue(x->getType()), x); });
    case Op::OpNot:
    case Op::OpLogicalNot: return unary([&](Value* x) { return check_types(x, x, false), b.CreateNot(x); });
    case Op::OpFNegate: return unary([&](Value* x) { return b.CreateFNeg(x); });
    case Op::OpSMod: return binary([&](Value* x, Value* y) { return modulo(r, x, y); });
    case Op::OpFRem: return binary([&](Value* x, Value* y) { return r.library("remainder", {x, y}); });
    case Op::OpFMod: return binary([&](Value* x, Value* y) { return r.library("modulo", {x, y}); });
    case Op::OpIsNan: return unary([&](Value* x) { return b.createIsFPClass(x, llvm::fcNan); });
    case Op::OpIsInf: return unary([&](Value* x) { return b.createIsFPClass(x, llvm::fcInf); });
    case Op::OpAny: return fold(Binop::Or);
    case Op::OpAll: return fold(Binop::And);
    case Op::OpIAddCarry:
      return with_second(Binop::Add, [&](Value* x, Value* y) {
        return b.CreateZExt(b.CreateICmpULT(b.CreateAdd(x, y), x), x->getType());
      });
    case Op::OpISubBorrow:
      return with_second(Binop::Sub,
                         [&](Value* x, Value* y) { return b.CreateZExt(b.CreateICmpULT(x, y), x->getType()); });
    case Op::OpUMulExtended:
    case Op::OpSMulExtended:
      return with_second(Binop::Mul,
                         [&](Value* x, Value* y) { return high_product(r, x, y, in.op == Op::OpSMulExtended); });
    case Op::OpBitReverse:
      return unary([&](Value* x) { return b.CreateUnaryIntrinsic(llvm::Intrinsic::bitreverse, x); });
    case Op::OpBitCount:
      return unary([&](Value* x) {
        return b.CreateZExtOrTrunc(b.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, x), r.types[in.type].held);
      });
    case Op::OpBitFieldUExtract:
    case Op::OpBitFieldSExtract:
      return unary([&](Value* x) {
        return extract_field(r, x, r.scalar(in[1]), r.scalar(in[2]), in.op == Op::OpBitFieldSExtract);
      });
    case Op::OpBitFieldInsert:
      return binary([&](Value* base, Value* field) {
        Value* mask = apply(r, Binop::Shl, low_bits(r, base, r.scalar(in[3])), r.scalar(in[2]));
        return b.CreateOr(b.CreateAnd(base, b.CreateNot(mask)),
                          b.CreateAnd(apply(r, Binop::Shl, field, r.scalar(in[2])), mask));
      });
    case Op::OpSDot:
    case Op::OpSDotAccSat: return integer_dot(r, in, true, true, in.op != Op::OpSDot);
    case Op::OpUDot:
    case Op::OpUDotAccSat: return integer_dot(r, in, false, false, in.op != Op::OpUDot);
    case Op::OpSUDot:
    case Op::OpSUDotAccSat: return integer_dot(r, in, true, false, in.op != Op::OpSUDot);
    default: return std::nullopt;
  }
}

}  // namespace treadle::compiler::spirv
