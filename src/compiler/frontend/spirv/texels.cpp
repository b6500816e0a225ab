// Typed buffers, which SPIR-V counts among its images.
#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

using Kind = Type::Kind;

namespace {

// What a pointer to typed buffers holds, as a pointer to their elements.
Operand texels_of(Operand pointer, const Type& loaded) {
  pointer.pointee.type = loaded.kind == Kind::texels ? std::exchange(pointer.pointee.texels, nullptr) : nullptr;
  if (!pointer.pointee.type) throw Missing{"arrays of typed buffers as values", "a copy of one"};
  return pointer;
}

// Between the numbers in a typed buffer and those that the shader sees.
Scalars convert_channels(Reader& r, const Scalars& channels, const Type& from, const Type& to) {
  return each(
      [&](Value* value) {
        if (from.dtype == DType::f16) value = r.widen(value);
        bool is_real = to.dtype == DType::f16 || to.held->isFloatingPointTy();
        if (value->getType()->isFloatingPointTy() != is_real)
          throw Invalid("a typed buffer's format does not suit its type");
        if (to.dtype == DType::f16) return r.narrow(value);
        return is_real ? r.builder.CreateFPCast(value, to.held)
                       : r.builder.CreateIntCast(value, to.held, is_signed(from));
      },
      channels);
}

Operand read_texel(Reader& r, const Operand& texel, const Type& result) {
  if (!result.held) throw Invalid("a typed buffer is not read as numbers");
  Scalars channels = convert_channels(r, load(r, texel).scalars, *texel.pointee.type, result);
  // Channels that the format lacks are (0, 0, 0, 1).
  while (channels.size() < result.scalars) {
    int fill = channels.size() == 3;
    channels.push_back(result.held->isFloatingPointTy() ? llvm::ConstantFP::get(result.held, fill)
                       : result.dtype == DType::f16     ? r.narrow(llvm::ConstantFP::get(r.builder.getFloatTy(), fill))
                                                        : llvm::ConstantInt::get(result.held, fill));
  }
  channels.resize(result.scalars);
  return channels;
}

void write_texel(Reader& r, const Operand& texel, const Operand& value) {
  Scalars channels = convert_channels(r, value.scalars, *value.type, *texel.pointee.type);
  channels.resize(texel.pointee.type->scalars, llvm::Constant::getNullValue(texel.pointee.type->held));
  store(r, texel, channels);
}

}  // namespace

Result read_texels(Reader& r, const Instruction& in) {
  auto texel = [&](const Operand& buffer) {
    if (!buffer.pointee.type->open || !buffer.pointee.type->held) throw Invalid("an image is not a typed buffer");
    return index_into(r, buffer, r.scalar(in[1]));
  };
  switch (in.op) {
    case Op::OpLoad: return texels_of(r[in[0]], r.types[in.type]);
    case Op::OpImage: return r[in[0]];
    case Op::OpImageQuerySize: return r.pointer(in[0]).scalars[room];
    case Op::OpImageTexelPointer: {
      Operand pointer = texel(texels_of(r.pointer(in[0]), *r.pointer(in[0]).pointee.type));
      return pointer.pointee.type->is_sequence() ? index_into(r, pointer, r.builder.getInt32(0)) : pointer;
    }
    case Op::OpImageFetch:
    case Op::OpImageRead: return read_texel(r, texel(r.pointer(in[0])), r.types[in.type]);
    case Op::OpImageWrite: write_texel(r, texel(r.pointer(in[0])), r[in[2]]); return Operand();
    default: return std::nullopt;
  }
}

}  // namespace treadle::compiler::spirv
