// Constants, and the text of specialisation constants.
#include <fmt/format.h>

#include <treadle/dtype.hpp>

#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

namespace {

const llvm::fltSemantics* format_of(const Type& type) {
  if (type.dtype == DType::f16) return &llvm::APFloat::IEEEhalf();
  return type.held->isFloatingPointTy() ? &type.held->getFltSemantics() : nullptr;
}

llvm::Constant* from_bits(const Type& type, const llvm::APInt& bits) {
  llvm::Constant* word = llvm::ConstantInt::get(type.held->getContext(), bits.trunc(type.held->getScalarSizeInBits()));
  return llvm::ConstantExpr::getBitCast(word, type.held);
}

}  // namespace

Scalars zeros(const Type& type) {
  Scalars scalars;
  for_each_scalar(type,
                  [&](const Type& scalar, uint64_t) { scalars.push_back(llvm::Constant::getNullValue(scalar.held)); });
  return scalars;
}

llvm::Constant* parse_constant(const Type& type, llvm::StringRef text) {
  if (const llvm::fltSemantics* format = format_of(type)) {
    llvm::APFloat number(*format);
    auto status = llvm::expectedToOptional(number.convertFromString(text, llvm::RoundingMode::NearestTiesToEven));
    return status && !(*status & llvm::APFloat::opOverflow) ? from_bits(type, number.bitcastToAPInt()) : nullptr;
  }
  if (type.dtype == DType::boolean) text = text == "true" ? "1" : text == "false" ? "0" : text;
  bool negative = is_signed(type) && text.consume_front("-");
  uint64_t magnitude = 0;
  if (text.getAsInteger(text.consume_front("0x") ? 16 : 10, magnitude)) return nullptr;
  if (magnitude > llvm::maxUIntN(type.held->getIntegerBitWidth() - is_signed(type)) + negative) return nullptr;
  return from_bits(type, {64, negative ? -magnitude : magnitude});
}

std::string print_constant(const Type& type, const llvm::Constant& value) {
  const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&value);
  llvm::APInt bits = real ? real->getValue().bitcastToAPInt() : value.getUniqueInteger();
  if (type.dtype == DType::boolean) return bits.isOne() ? "true" : "false";
  if (!format_of(type))
    return is_signed(type) ? std::to_string(bits.getSExtValue()) : std::to_string(bits.getZExtValue());
  llvm::APFloat number(*format_of(type), bits);
  return type.dtype == DType::f64 ? fmt::to_string(number.convertToDouble()) : fmt::to_string(number.convertToFloat());
}

Result read_constant(Reader& r, const Instruction& in) {
  switch (in.op) {
    case Op::OpConstantTrue:
    case Op::OpSpecConstantTrue: return r.builder.getTrue();
    case Op::OpConstantFalse:
    case Op::OpSpecConstantFalse: return r.builder.getFalse();
    case Op::OpUndef:
    case Op::OpConstantNull: return zeros(r.types[in.type]);
    case Op::OpConstant:
    case Op::OpSpecConstant:
      if (r.types[in.type].kind != Type::Kind::scalar) throw Invalid("a constant is not a number");
      return from_bits(r.types[in.type], {64, in[0] | (in.from(1).empty() ? 0 : uint64_t{in[1]} << 32)});
    case Op::OpSpecConstantOp: {
      Instruction operation = in;
      operation.op = Op{in[0]};
      operation.words.erase(operation.words.begin());
      r.translate(operation);
      return r[in.result];
    }
    default: return std::nullopt;
  }
}

}  // namespace treadle::compiler::spirv
