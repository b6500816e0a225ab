// Instructions that only move scalars about.
#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

namespace {

// The scalars of the part of `whole` that `indices` lead to.
llvm::MutableArrayRef<Value*> part_of(Operand& whole, std::span<const uint32_t> indices) {
  llvm::MutableArrayRef<Value*> scalars = whole.scalars;
  const Type* type = whole.type;
  for (uint32_t index : indices) {
    bool is_record = type->kind == Type::Kind::record;
    if (index >= (is_record ? type->members.size() : type->count)) throw Invalid("an index selects nothing");
    uint64_t before = is_record ? 0 : index * type->element->scalars;
    for (uint32_t i = 0; is_record && i < index; ++i) before += type->members[i].type->scalars;
    type = is_record ? type->members[index].type : type->element;
    scalars = scalars.slice(before, type->scalars);
  }
  return scalars;
}

Value* choose(Reader& r, Value* condition, Value* yes, Value* no) {
  if (llvm::SelectInst::areInvalidOperands(condition, yes, no))
    throw Invalid("a choice has operands of the wrong types");
  if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) return known->isOne() ? yes : no;
  return r.builder.CreateSelect(condition, yes, no);
}

Value* is(Reader& r, Value* index, uint64_t position) {
  if (!index->getType()->isIntegerTy()) throw Invalid("an index is not an integer");
  return r.builder.CreateICmpEQ(
      r.builder.CreateZExt(index, index->getType()->isIntegerTy(64) ? index->getType() : r.builder.getInt32Ty()),
      r.builder.getIntN(std::max(index->getType()->getIntegerBitWidth(), 32U), position));
}

Scalars joined(Reader& r, std::span<const uint32_t> ids) {
  Scalars scalars;
  for (Id id : ids) scalars.append(r[id].scalars);
  return scalars;
}

}  // namespace

Scalars pick(Reader& r, const Scalars& scalars, size_t count, Value* index) {
  if (count == 0) throw Invalid("an index selects nothing");
  size_t length = scalars.size() / count;
  Scalars picked(scalars.begin(), scalars.begin() + length);
  for (size_t part = 1; part < count; ++part) {
    Value* chosen = is(r, index, part);
    for (size_t i = 0; i < length; ++i) picked[i] = choose(r, chosen, scalars[part * length + i], picked[i]);
  }
  return picked;
}

Result read_composite(Reader& r, const Instruction& in) {
  switch (in.op) {
    case Op::OpCopyObject:
    case Op::OpCopyLogical:
    case Op::OpExpectKHR: return r[in[0]];
    case Op::OpAssumeTrueKHR: return Operand();
    case Op::OpConstantComposite:
    case Op::OpSpecConstantComposite:
    case Op::OpCompositeConstruct: return joined(r, in.words);
    case Op::OpConstantCompositeReplicateEXT:
    case Op::OpSpecConstantCompositeReplicateEXT:
    case Op::OpCompositeConstructReplicateEXT: {
      Scalars scalars = zeros(r.types[in.type]), part = r[in[0]].scalars;
      for (size_t i = 0; i < scalars.size() && !part.empty(); ++i) scalars[i] = part[i % part.size()];
      return scalars;
    }
    case Op::OpCompositeExtract: {
      Operand whole = r[in[0]];
      return llvm::to_vector<4>(part_of(whole, in.from(1)));
    }
    case Op::OpCompositeInsert: {
      Operand whole = r[in[1]];
      for (auto [place, scalar] : llvm::zip(part_of(whole, in.from(2)), r[in[0]].scalars)) place = scalar;
      return whole;
    }
    case Op::OpVectorShuffle: {
      Scalars both = joined(r, std::array{in[0], in[1]}), chosen;
      if (both.empty()) throw Invalid("a shuffle has no operands");
      // 0xFFFFFFFF asks for any value.
      for (uint32_t index : in.from(2)) chosen.push_back(both[index < both.size() ? index : 0]);
      return chosen;
    }
    case Op::OpVectorExtractDynamic: return pick(r, r[in[0]].scalars, r[in[0]].scalars.size(), r.scalar(in[1]));
    case Op::OpVectorInsertDynamic: {
      Scalars vector = r[in[0]].scalars;
      for (auto [index, scalar] : llvm::enumerate(vector))
        scalar = choose(r, is(r, r.scalar(in[2]), index), r.scalar(in[1]), scalar);
      return vector;
    }
    case Op::OpSelect: {
      const Operand &yes = r[in[1]], &no = r[in[2]];
      if (!have_one_layout(yes.pointee, no.pointee))
        throw Invalid("the shader chooses between buffers that are laid out differently");
      Pointee pointee = yes.pointee;
      pointee.alignment = std::min(pointee.alignment, no.pointee.alignment);
      return Operand(
          each([&](auto... operands) { return choose(r, operands...); }, r[in[0]].scalars, yes.scalars, no.scalars),
          pointee);
    }
    default: return std::nullopt;
  }
}

}  // namespace treadle::compiler::spirv
