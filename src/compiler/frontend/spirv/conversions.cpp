// Conversions between number types, and packing.
#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

using Cast = llvm::Instruction::CastOps;

namespace {

Scalars convert(Reader& r, const Instruction& in, bool from_signed, bool to_signed) {
  const Type& type = r.types[in.type];
  if (!type.held || !r[in[0]].type->held) throw Invalid("a conversion is not between numbers");
  return each(
      [&](Value* x) {
        // A result of f16 is rounded when it is defined, and only once.
        if (type.dtype == DType::f16 && x->getType()->isFloatingPointTy()) return x;
        llvm::Type* to = type.dtype == DType::f16 ? r.builder.getFloatTy() : type.held;
        Cast cast = llvm::CastInst::getCastOpcode(x, from_signed, to, to_signed);
        Value* result = r.builder.CreateCast(cast, x, to);
        return cast == Cast::FPToSI || cast == Cast::FPToUI ? frozen(r, result) : result;
      },
      r.numbers(in[0]));
}

// Numbers from 0, or from -1, to 1 as integers that fill a word.
Scalars pack(Reader& r, const Scalars& numbers, unsigned bits, bool sign) {
  llvm::IRBuilder<>& b = r.builder;
  auto real = [&](double value) { return llvm::ConstantFP::get(b.getFloatTy(), value); };
  Scalars parts = each(
      [&](Value* x) {
        Value* scaled =
            b.CreateFMul(r.library("clamp", {x, real(-int{sign}), real(1)}), real(llvm::maxUIntN(bits - sign)));
        return b.CreateTrunc(b.CreateFPToSI(r.library("round", scaled), b.getInt32Ty()), b.getIntNTy(bits));
      },
      numbers);
  return regroup(r, parts, b.getInt32Ty());
}

Scalars unpack(Reader& r, Value* word, unsigned bits, bool sign) {
  llvm::IRBuilder<>& b = r.builder;
  auto real = [&](double value) { return llvm::ConstantFP::get(b.getFloatTy(), value); };
  return each(
      [&](Value* part) {
        Value* x = b.CreateFDiv(b.CreateSIToFP(b.CreateIntCast(part, b.getInt32Ty(), sign), b.getFloatTy()),
                                real(llvm::maxUIntN(bits - sign)));
        return sign ? b.CreateMaxNum(x, real(-1)) : x;
      },
      regroup(r, {word}, b.getIntNTy(bits)));
}

Result read_packing(Reader& r, const Instruction& in) {
  llvm::IRBuilder<>& b = r.builder;
  switch (standard_instruction(r, in)) {
    case GLSLstd450PackSnorm4x8: return pack(r, r.numbers(in[2]), 8, true);
    case GLSLstd450PackUnorm4x8: return pack(r, r.numbers(in[2]), 8, false);
    case GLSLstd450PackSnorm2x16: return pack(r, r.numbers(in[2]), 16, true);
    case GLSLstd450PackUnorm2x16: return pack(r, r.numbers(in[2]), 16, false);
    case GLSLstd450UnpackSnorm4x8: return unpack(r, r.scalar(in[2]), 8, true);
    case GLSLstd450UnpackUnorm4x8: return unpack(r, r.scalar(in[2]), 8, false);
    case GLSLstd450UnpackSnorm2x16: return unpack(r, r.scalar(in[2]), 16, true);
    case GLSLstd450UnpackUnorm2x16: return unpack(r, r.scalar(in[2]), 16, false);
    case GLSLstd450PackHalf2x16:
      return regroup(r, each([&](Value* x) { return r.narrow(x); }, r.numbers(in[2])), b.getInt32Ty());
    case GLSLstd450UnpackHalf2x16:
      return each([&](Value* bits) { return r.widen(bits); }, regroup(r, r[in[2]].scalars, b.getInt16Ty()));
    case GLSLstd450PackDouble2x32: return regroup(r, r[in[2]].scalars, b.getDoubleTy());
    case GLSLstd450UnpackDouble2x32: return regroup(r, r[in[2]].scalars, b.getInt32Ty());
    default: return std::nullopt;
  }
}

}  // namespace

Value* frozen(Reader& r, Value* value) {
  if (llvm::isa<llvm::UndefValue>(value)) return llvm::Constant::getNullValue(value->getType());
  return llvm::isa<llvm::Constant>(value) ? value : r.builder.CreateFreeze(value);
}

Scalars regroup(Reader& r, const Scalars& scalars, llvm::Type* to) {
  llvm::IRBuilder<>& b = r.builder;
  unsigned from_bits = scalars.empty() ? 0 : scalars[0]->getType()->getScalarSizeInBits(),
           to_bits = to ? to->getScalarSizeInBits() : 0;
  if (from_bits == 0 || to_bits == 0 || scalars.size() * from_bits % to_bits != 0)
    throw Invalid("a cast changes the number of bits");
  llvm::Type* word = b.getIntNTy(to_bits);
  Scalars results;
  for (unsigned start = 0; start < scalars.size() * from_bits; start += to_bits) {
    Value* bits = nullptr;
    for (unsigned at = start; at < start + to_bits; at += from_bits) {
      Value* part = b.CreateBitCast(scalars[at / from_bits], b.getIntNTy(from_bits));
      part = b.CreateShl(b.CreateZExtOrTrunc(b.CreateLShr(part, at % from_bits), word), at - start);
      bits = bits ? b.CreateOr(bits, part) : part;
    }
    results.push_back(b.CreateBitCast(bits, to));
  }
  return results;
}

Result read_conversion(Reader& r, const Instruction& in) {
  switch (in.op) {
    case Op::OpConvertFToU:
    case Op::OpConvertUToF:
    case Op::OpUConvert:
    case Op::OpFConvert: return convert(r, in, false, false);
    case Op::OpConvertFToS:
    case Op::OpConvertSToF:
    case Op::OpSConvert: return convert(r, in, true, true);
    case Op::OpQuantizeToF16: return each([&](Value* x) { return r.library("quantize", x); }, r.numbers(in[0]));
    case Op::OpBitcast: return regroup(r, r[in[0]].scalars, r.types[in.type].held);
    default: return read_packing(r, in);
  }
}

}  // namespace treadle::compiler::spirv
