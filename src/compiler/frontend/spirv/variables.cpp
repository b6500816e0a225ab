// Variables, and the pointers that lead to them.
#include "bundle/abi.hpp"
#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

using Memory = Pointee::Memory;
using spv::StorageClass;

namespace {

Scalars whole(Reader& r, Value* root) { return {root, r.builder.getTrue(), r.builder.getInt32(UINT32_MAX)}; }

// An array of the type's numbers, from which targets choose what to declare.
llvm::Type* storage_of(Reader& r, const Type& type) {
  llvm::Type* unit = type.held && type.dtype != DType::boolean ? type.held : r.builder.getIntNTy(8 * type.grain);
  return llvm::ArrayType::get(unit, std::max<uint64_t>(llvm::divideCeil(type.size, type.grain), 1));
}

Operand local(Reader& r, const Type& type, const std::string& name) {
  llvm::AllocaInst* root = r.allocate(storage_of(r, type), name);
  root->setAlignment(llvm::Align(type.alignment));
  return {whole(r, root), {&type, root->getAlign()}};
}

llvm::GlobalVariable* workgroup_memory(Reader& r, llvm::Type* storage, const std::string& name) {
  auto* root = new llvm::GlobalVariable(r.module, storage, false, llvm::GlobalValue::PrivateLinkage,
                                        llvm::Constant::getNullValue(storage), name);
  root->setSection(shared_section);
  root->setAlignment(llvm::Align(16));
  return root;
}

// All blocks in workgroup memory start at one address.
llvm::GlobalVariable* shared_blocks(Reader& r) {
  if (r.shared_blocks) return r.shared_blocks;
  uint64_t bytes = 0;
  for (const Instruction& in : r.binary.globals)
    if (in.op == Op::OpVariable && StorageClass{in[0]} == StorageClass::Workgroup)
      if (const Type* type = r.types[in.type].element; type && r.binary.decoration(type->id, Decoration::Block))
        bytes = std::max(bytes, type->size);
  return r.shared_blocks =
             workgroup_memory(r, llvm::ArrayType::get(r.builder.getInt32Ty(), llvm::divideCeil(bytes, 4)), "blocks");
}

Operand shared(Reader& r, const Type& type, const std::string& name, bool zeroed) {
  llvm::GlobalVariable* root = r.binary.decoration(type.id, Decoration::Block)
                                   ? shared_blocks(r)
                                   : workgroup_memory(r, storage_of(r, type), name);
  if (zeroed) {
    auto [x, y, z] = r.info.group_size;
    Value* first = built_in(r, spv::BuiltIn::LocalInvocationIndex)[0];
    r.library("clear", {llvm::ConstantInt::get(r.builder.getIntNTy(8 * type.grain), 0), root,
                        r.builder.getInt32(type.size / type.grain), first, r.builder.getInt32(x * y * z)});
  }
  return {whole(r, root), {&type, llvm::Align(16)}};
}

// The pointer to one storage buffer. Its length is compared with indices, so it is worked out in their 32 bits.
Scalars storage_buffer(Reader& r, Value* root, const BufferInfo& buffer, const Type& contents) {
  llvm::IRBuilder<>& b = r.builder;
  std::optional<Type::Member> array = open_array(contents);
  uint64_t header = array ? array->offset : contents.size, stride = array ? array->type->stride : 0;
  for (const Type::Member& member : contents.members)
    header = std::max(header, member.type->open ? 0 : member.offset + member.type->size);
  size_t at = buffer.offset + offsetof(abi::Span, count);
  Value* count = load_argument(b, b.getInt32Ty(), at);
  Value* high = load_argument(b, b.getInt32Ty(), at + 4);
  if (stride == buffer.element_size && header == 0)
    return {root, b.getTrue(), b.CreateSelect(b.CreateIsNull(high), count, b.getInt32(UINT32_MAX))};

  Value* bytes = b.CreateMul(load_argument(b, b.getInt64Ty(), at), b.getInt64(buffer.element_size));
  Value* holds_header = b.CreateICmpUGE(bytes, b.getInt64(header));
  if (!array || stride == 0) return {root, holds_header, b.getInt32(0)};
  Value* elements = b.CreateUDiv(b.CreateSub(bytes, b.getInt64(array->offset)), b.getInt64(stride));
  elements =
      b.CreateTrunc(b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, elements, b.getInt64(UINT32_MAX)), b.getInt32Ty());
  return {root, holds_header, b.CreateSelect(holds_header, elements, b.getInt32(0))};
}

Operand supplied(Reader& r, const Resource& resource, const Type& type) {
  llvm::Function* kernel = r.builder.GetInsertBlock()->getParent();
  if (resource.slot.kind == Slot::Kind::push_constant) {
    uint32_t offset = r.info.parameters[resource.slot.parameter].offset;
    return {whole(r, r.builder.CreatePtrAdd(kernel->getArg(0), r.builder.getInt64(offset))),
            {resource.contents, llvm::commonAlignment(llvm::Align(16), offset), Memory::constant}};
  }
  bool is_constant = resource.slot.kind == Slot::Kind::uniform;
  Operand pointer({}, {&type, llvm::Align(r.info.buffers[resource.first_buffer].element_alignment),
                       is_constant         ? Memory::constant
                       : resource.coherent ? Memory::coherent
                                           : Memory::buffer});
  if (resource.contents->kind == Type::Kind::array) pointer.pointee.texels = resource.contents;
  for (size_t index = resource.first_buffer; index < resource.first_buffer + resource.buffers; ++index) {
    Value* root = kernel->getArg(first_buffer_parameter + index);
    pointer.scalars.append(is_constant ? whole(r, root)
                                       : storage_buffer(r, root, r.info.buffers[index], *resource.contents));
  }
  return pointer;
}

}  // namespace

Result read_variable(Reader& r, const Instruction& in) {
  if (in.op != Op::OpVariable) return std::nullopt;
  const Type* type = r.types.held_by(in);
  if (!type) throw Invalid("a variable is not a pointer");
  std::string name = identifier(r.binary.name(in.result), "variable");
  if (type->missing) throw Missing{type->missing->capability, type->missing->found + " in '" + name + "'"};
  auto resource = r.resources.find(in.result);
  if (name.starts_with("__slang_") && type->open) throw Missing{"descriptor heaps", "one"};
  if (type->unsized && (resource == r.resources.end() || resource->second.slot.kind != Slot::Kind::storage))
    throw Invalid("the array '" + name + "' has no length; give one as a constant of that name, such as " + name +
                  "=4");
  if (resource != r.resources.end()) {
    Operand buffers = supplied(r, resource->second, *type);
    if (!resource->second.by_pointer) return buffers;
    Operand pointers = local(r, *type, name);
    store(r, pointers, buffers.scalars);
    return pointers;
  }

  bool initialized = !in.from(1).empty();
  StorageClass storage{in[0]};
  if (storage == StorageClass::Workgroup) return shared(r, *type, name, initialized);
  std::optional<uint32_t> input = r.binary.decoration(in.result, Decoration::BuiltIn);
  if (storage != StorageClass::Function && storage != StorageClass::Private && !input)
    throw Missing{"a further kind of variable", "'" + name + "'"};
  Operand pointer = local(r, *type, name);
  if (input)
    store(r, pointer, built_in(r, spv::BuiltIn{*input}));
  else if (initialized)
    store(r, pointer, r[in[1]].scalars);
  else if (type->kind == Type::Kind::scalar || type->kind == Type::Kind::vector)
    store(r, pointer, zeros(*type));
  return pointer;
}

}  // namespace treadle::compiler::spirv
