#include "compiler/frontend/spirv/types.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/DerivedTypes.h>
#include <spirv-tools/libspirv.h>

#include <bit>

#include <treadle/dtype.hpp>

namespace treadle::compiler::spirv {

using Kind = Type::Kind;

namespace {

// Offsets and sizes then fit reflection's 32 bits, and their products 64.
constexpr uint64_t max_bytes = uint64_t{1} << 30;
// Each scalar of a value costs an instruction wherever the value goes.
constexpr uint64_t max_scalars = 1 << 16;
// Functions over types recurse, and a few structs that each hold two of the last have millions of parts.
constexpr uint32_t max_depth = 64, max_parts = 1 << 16;

Type missing(std::string capability, std::string found) {
  return {.missing = Missing{std::move(capability), std::move(found)}};
}

// Accounts for `count` of `part` in `whole`, the last of which ends at `end`.
void include(Type& whole, const Type& part, uint64_t count, uint64_t end) {
  whole.size = std::max(whole.size, end);
  whole.grain = std::max(whole.grain, part.grain);
  whole.alignment = std::max(whole.alignment, part.alignment);
  whole.scalars = std::min(whole.scalars + count * part.scalars, max_bytes);
  whole.depth = std::max(whole.depth, part.depth + 1);
  whole.parts += part.parts;
  whole.unsized |= part.unsized;
  if (part.missing) whole.missing = part.missing;
  if (whole.size > max_bytes) throw Invalid("a type takes more than 1 GiB");
  if (whole.depth > max_depth || whole.parts > max_parts)
    throw Invalid("a type nests more than 64 deep, or has more than 65536 parts");
}

void add_member(Type& record, const Type& type, std::optional<uint64_t> offset = {}, std::string name = {}) {
  uint64_t at = offset.value_or(llvm::alignTo(record.size, type.alignment));
  if (at % type.grain != 0) throw Invalid("the member '" + name + "' is not aligned to the size of its numbers");
  include(record, type, 1, at + type.size);
  record.members.push_back({&type, at, std::move(name)});
}

std::optional<Format> format_of(spv::ImageFormat format) {
  using enum spv::ImageFormat;
  // Of one, two and four channels.
  constexpr std::pair<DType, std::array<spv::ImageFormat, 3>> formats[] = {
      {DType::f32, {R32f, Rg32f, Rgba32f}}, {DType::f16, {R16f, Rg16f, Rgba16f}},
      {DType::i32, {R32i, Rg32i, Rgba32i}}, {DType::u32, {R32ui, Rg32ui, Rgba32ui}},
      {DType::i16, {R16i, Rg16i, Rgba16i}}, {DType::u16, {R16ui, Rg16ui, Rgba16ui}},
      {DType::i8, {R8i, Rg8i, Rgba8i}},     {DType::u8, {R8ui, Rg8ui, Rgba8ui}},
      {DType::i64, {R64i, R64i, R64i}},     {DType::u64, {R64ui, R64ui, R64ui}}};
  for (const auto& [dtype, names] : formats)
    if (auto found = llvm::find(names, format); found != names.end())
      return Format{dtype, 1U << (found - names.begin())};
  return std::nullopt;
}

void visit_scalars(const Type& type, uint64_t offset, llvm::function_ref<void(const Type&, uint64_t)> visit) {
  if (type.scalars == 0) return;
  if (type.kind == Kind::scalar) visit(type, offset);
  for (const Type::Member& member : type.members) visit_scalars(*member.type, offset + member.offset, visit);
  for (uint32_t i = 0; i < type.count; ++i) visit_scalars(*type.element, offset + i * type.stride, visit);
}

}  // namespace

bool is_signed(const Type& type) { return name_of(type.dtype).starts_with('i'); }

void for_each_scalar(const Type& type, llvm::function_ref<void(const Type&, uint64_t)> visit) {
  if (type.missing) throw Missing(*type.missing);
  if (type.scalars > max_scalars) throw Invalid("a value has more than 65536 numbers; copy it an element at a time");
  visit_scalars(type, 0, visit);
}

Type sequence(Kind kind, const Type& element, uint64_t count, std::optional<uint64_t> stride) {
  if (count > max_bytes) throw Invalid("an array has a negative length, or more than 2^30 elements");
  Type type{.kind = kind, .dtype = element.dtype, .held = element.held, .element = &element};
  type.count = count;
  type.stride = stride.value_or(llvm::alignTo(element.size, element.alignment));
  type.open = type.unsized = count == 0;
  if (type.stride % element.grain != 0 || type.stride > max_bytes)
    throw Invalid("an array's stride does not suit its numbers");
  include(type, element, count, count == 0 ? 0 : (count - 1) * type.stride + element.size);
  if (kind == Kind::vector)
    type.alignment = std::min<uint64_t>(uint64_t{1} << std::countr_zero(count * element.size), 16);
  return type;
}

const Type& Types::keep(Type type) { return kept_.emplace_back(std::move(type)); }

const Type& Types::operator[](Id id) const {
  auto found = by_id_.find(id);
  if (found == by_id_.end()) throw Invalid("%" + std::to_string(id) + " is not a type");
  return *found->second;
}

const Type* Types::held_by(const Instruction& variable) const {
  auto found = by_variable_.find(variable.result);
  return found == by_variable_.end() ? (*this)[variable.type].element : found->second;
}

void Types::set_length(const Instruction& variable, uint32_t count) {
  by_variable_[variable.result] = &keep(sequence(Kind::array, *held_by(variable)->element, count));
}

Type Types::scalar(DType dtype) const {
  // A bool has no size in SPIR-V; variables keep one in a word.
  uint32_t size = dtype == DType::boolean ? 4 : size_of(dtype);
  llvm::Type* held = llvm::Type::getIntNTy(context_, dtype == DType::boolean ? 1 : 8 * size);
  if (dtype == DType::f32) held = llvm::Type::getFloatTy(context_);
  if (dtype == DType::f64) held = llvm::Type::getDoubleTy(context_);
  return {
      .kind = Kind::scalar, .dtype = dtype, .held = held, .size = size, .grain = size, .alignment = size, .scalars = 1};
}

Type Types::number(const Instruction& in) const {
  // A float's second operand names an encoding other than IEEE's.
  std::string kind = in.op == Op::OpTypeInt ? (in[1] ? "i" : "u") : in.from(1).empty() ? "f" : "non-IEEE f";
  std::string name = kind + std::to_string(in[0]);
  const auto* found = llvm::find(dtype_names, name);
  return found == std::end(dtype_names) ? missing("other number types", name)
                                        : scalar(static_cast<DType>(found - dtype_names));
}

Type Types::pointer(Kind kind, const Type* element) {
  Type type{.kind = kind, .element = element}, address = scalar(DType::u64);
  address.held = llvm::PointerType::getUnqual(context_);
  for (const Type& part : {address, scalar(DType::boolean), scalar(DType::u32)}) add_member(type, keep(part));
  return type;
}

const Type& Types::buffer_of(Format format) {
  const Type* element = &keep(scalar(format.dtype));
  if (format.channels > 1) element = &keep(sequence(Kind::vector, *element, format.channels));
  return keep(sequence(Kind::array, *element, 0));
}

Type Types::image(const Instruction& in) {
  if (spv::Dim{in[1]} != spv::Dim::Buffer) return missing("textures", "a texture");
  spv::ImageFormat named{in[6]};
  std::optional<Format> format = format_of(named);
  if (!format && named != spv::ImageFormat::Unknown) return missing("normalised or packed formats", "a typed buffer");
  Type type = pointer(Kind::texels, format ? &buffer_of(*format) : nullptr);
  type.dtype = (*this)[in[0]].dtype;
  type.writable = in[5] != 1;
  return type;
}

// A matrix takes its layout from the member that holds it, through any arrays.
const Type& Types::with_matrix_layout(const Type& type, uint64_t stride, bool row_major) {
  if (type.kind == Kind::array)
    return keep(sequence(Kind::array, with_matrix_layout(*type.element, stride, row_major), type.count, type.stride));
  if (type.kind != Kind::matrix || type.element->kind != Kind::vector) return keep(type);
  if (!row_major) return keep(sequence(Kind::matrix, *type.element, type.count, stride));
  const Type& column = keep(sequence(Kind::vector, *type.element->element, type.element->count, stride));
  return keep(sequence(Kind::matrix, column, type.count, type.grain));
}

const Type& Types::packed(const Type& type) {
  if (type.kind == Kind::matrix)
    return with_matrix_layout(type, type.grain * (type.is_row_major() ? type.count : type.element->count),
                              type.is_row_major());
  if (type.kind == Kind::array) {
    const Type& element = packed(*type.element);
    return keep(sequence(Kind::array, element, type.count, llvm::alignTo(element.size, element.grain)));
  }
  if (type.kind != Kind::record) return keep(type);
  Type record{.name = type.name};
  for (const Type::Member& member : type.members)
    add_member(record, packed(*member.type), llvm::alignTo(record.size, member.type->grain), member.name);
  return keep(record);
}

Type Types::record(const Instruction& in) {
  Type type{.name = binary_.name(in.result)};
  bool is_block =
      binary_.decoration(in.result, Decoration::Block) || binary_.decoration(in.result, Decoration::BufferBlock);
  for (auto [index, id] : llvm::enumerate(in.words)) {
    auto decoration = [&](Decoration kind) { return binary_.decoration(in.result, kind, index); };
    const Type* member = &(*this)[id];
    if (auto stride = decoration(Decoration::MatrixStride))
      member = &with_matrix_layout(*member, *stride, decoration(Decoration::RowMajor).has_value());
    if (member->unsized && !(is_block && index + 1 == in.words.size() && member->open && !member->element->unsized))
      throw Invalid("an array of any length does not end its buffer");
    if (is_block && in.words.size() == 1 && member->kind == Kind::array) {
      Type open = *member;
      open.open = true;
      member = &keep(open);
    }
    add_member(type, *member, decoration(Decoration::Offset), binary_.name(in.result, index));
    type.writable |= !decoration(Decoration::NonWritable);
    type.coherent |= decoration(Decoration::Coherent) || decoration(Decoration::Volatile);
  }
  type.id = in.result;
  return type;
}

bool Types::declare(const Instruction& in, llvm::function_ref<uint64_t(Id)> length) {
  auto array = [&](uint64_t count) {
    return sequence(Kind::array, (*this)[in[0]], count, binary_.decoration(in.result, Decoration::ArrayStride));
  };
  auto declared = [&]() -> Type {
    switch (in.op) {
      case Op::OpTypeVoid:
      case Op::OpTypeFunction: return {};
      case Op::OpTypeBool: return scalar(DType::boolean);
      case Op::OpTypeInt:
      case Op::OpTypeFloat: return number(in);
      case Op::OpTypeVector: return sequence(Kind::vector, (*this)[in[0]], in[1]);
      case Op::OpTypeMatrix: return sequence(Kind::matrix, (*this)[in[0]], in[1]);
      case Op::OpTypeRuntimeArray: return array(0);
      case Op::OpTypeArray:
        if (length(in[1]) == 0) throw Invalid("an array has a length of 0");
        return array(length(in[1]));
      case Op::OpTypeStruct: return record(in);
      case Op::OpTypePointer:
        if (spv::StorageClass{in[0]} != spv::StorageClass::PhysicalStorageBuffer)
          return pointer(Kind::pointer, &(*this)[in[1]]);
        [[fallthrough]];
      case Op::OpTypeForwardPointer: return missing("buffer device addresses", "a pointer");
      case Op::OpTypeImage: return image(in);
      case Op::OpTypeSampledImage: return (*this)[in[0]];
      case Op::OpTypeSampler: return missing("samplers", "a sampler");
      default: return missing("a further type", std::string("Op") + spvOpcodeString(static_cast<uint32_t>(in.op)));
    }
  };
  if (!std::string_view(spvOpcodeString(static_cast<uint32_t>(in.op))).starts_with("Type")) return false;
  by_id_[in.op == Op::OpTypeForwardPointer ? in[0] : in.result] = &keep(declared());
  return true;
}

}  // namespace treadle::compiler::spirv
