#include "compiler/frontend/interface.hpp"

#include <fmt/format.h>

#include <treadle/dtype.hpp>

#include "bundle/abi.hpp"
#include "compiler/hub.hpp"

namespace treadle::compiler {

using namespace llvm;
using Kind = TypeInfo::Kind;

namespace {

void list_buffers(const TypeInfo& type, const std::string& name, uint32_t start, std::vector<BufferInfo>& buffers) {
  uint32_t offset = start + type.offset;
  if (type.kind == Kind::span || type.kind == Kind::mdspan) {
    const TypeInfo& element = type.members[0];
    // Until the code has been read, `writes` says whether the type allows it.
    buffers.push_back({.name = name,
                       .offset = offset,
                       .element_size = element.size,
                       .element_alignment = element.alignment,
                       .fixed_count = type.kind == Kind::span ? type.count : 0,
                       .writes = !element.spelling.starts_with("const ")});
  } else if (type.kind == Kind::record) {
    for (const TypeInfo& member : type.members) list_buffers(member, name + "." + member.name, offset, buffers);
  } else if (holds_spans(type)) {
    for (uint32_t i = 0; i < type.count; ++i)
      list_buffers(type.members[0], fmt::format("{}[{}]", name, i), offset + i * type.members[0].size, buffers);
  }
}

}  // namespace

TypeInfo scalar_type(DType dtype) {
  auto size = static_cast<uint32_t>(size_of(dtype));
  return {.dtype = dtype, .spelling = std::string(name_of(dtype)), .size = size, .alignment = size};
}

TypeInfo array_type(TypeInfo element, uint32_t count) {
  return {.kind = Kind::array,
          .spelling = fmt::format("{}[{}]", element.spelling, count),
          .size = element.size * count,
          .alignment = element.alignment,
          .count = count,
          .members = {std::move(element)}};
}

TypeInfo span_type(TypeInfo element, bool writable, uint32_t count) {
  if (!writable && !element.spelling.starts_with("const ")) element.spelling.insert(0, "const ");
  return {.kind = Kind::span,
          .spelling = "a buffer of " + element.spelling,
          .size = static_cast<uint32_t>(count ? sizeof(abi::Span::address) : sizeof(abi::Span)),
          .alignment = alignof(abi::Span),
          .count = count,
          .members = {std::move(element)}};
}

TypeInfo add_parameter(KernelInfo& info, std::string name, TypeInfo type) {
  uint64_t end =
      info.parameters.empty() ? sizeof(abi::Header) : info.parameters.back().offset + info.parameters.back().size;
  type.name = std::move(name);
  // A large value is used where it lies only if that place is as aligned as a copy of it would be.
  type.offset = alignTo(end, type.size > 16 ? std::max(type.alignment, 16U) : type.alignment);
  end = uint64_t{type.offset} + type.size;
  if (end > abi::max_block_bytes || type.alignment > abi::block_alignment)
    throw BlockFull(info.where,
                    fmt::format("a kernel's arguments may take {} bytes, aligned to {} at most; pass '{}' in a span",
                                abi::max_block_bytes - sizeof(abi::Header), abi::block_alignment, type.name));
  list_buffers(type, type.name, 0, info.buffers);
  info.block_bytes = alignTo(end, 16);
  return info.parameters.emplace_back(std::move(type));
}

Function* declare_entry(Module& module, const KernelInfo& info) {
  LLVMContext& context = module.getContext();
  std::vector<Type*> parameters(first_buffer_parameter + info.buffers.size(), PointerType::getUnqual(context));
  auto* function = Function::Create(FunctionType::get(Type::getVoidTy(context), parameters, false),
                                    Function::ExternalLinkage, "kernel", module);
  function->setConvergent();
  function->setDoesNotThrow();
  function->getArg(0)->setName("block");
  function->addParamAttrs(0, AttrBuilder(context)
                                 .addAttribute(Attribute::NoAlias)
                                 .addAttribute(Attribute::ReadOnly)
                                 .addAlignmentAttr(abi::block_alignment)
                                 .addDereferenceableAttr(std::max<size_t>(info.block_bytes, sizeof(abi::Header))));
  unsigned index = 1;
  auto add_root = [&](StringRef name, size_t offset, bool writable) {
    function->getArg(index)->setName(name);
    function->addParamAttr(index, Attribute::get(context, address_attribute, std::to_string(offset)));
    if (!writable) function->addParamAttr(index, Attribute::get(context, const_attribute));
    ++index;
  };
  add_root("fault_claim", offsetof(abi::Header, fault_claim), true);
  add_root("fault", offsetof(abi::Header, fault), true);
  for (const BufferInfo& buffer : info.buffers) add_root(buffer.name, buffer.offset, buffer.writes);
  return function;
}

}  // namespace treadle::compiler
