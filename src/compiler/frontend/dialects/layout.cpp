#include "compiler/frontend/dialects/layout.hpp"

#include <fmt/format.h>

#include "bundle/abi.hpp"
#include "compiler/frontend/interface.hpp"
#include "compiler/hub.hpp"

namespace treadle::compiler::dialects {

using namespace llvm;
using Kind = TypeInfo::Kind;

namespace {

// The lanes of a vector of any of the languages, as an array; nothing for any other type.
std::optional<TypeInfo> lanes_of(const TypeInfo& type) {
  StringRef spelling = type.spelling;
  spelling.consume_front("const ");
  if (spelling.starts_with("treadle::dialects::Vector<") && type.kind == Kind::record) return type.members[0];
  if (type.kind == Kind::array && spelling.ends_with(")))")) return array_type(type.members[0], type.count);
  if (!spelling.starts_with("treadle::vec<") || type.kind != Kind::record) return std::nullopt;
  return type.members.size() == 1 ? type.members[0] : array_type(type.members[0], type.members.size());
}

// Three lanes in the room of four are a record round the three.
TypeInfo as_vector(const TypeInfo& type, TypeInfo lanes) {
  if (lanes.size != type.size) {
    lanes.name = "value";
    lanes.spelling = fmt::format("treadle::vec<{}, {}>", lanes.members[0].spelling, lanes.count);
    return {.kind = Kind::record, .size = type.size, .alignment = type.alignment, .members = {std::move(lanes)}};
  }
  lanes.alignment = type.alignment;
  if (type.alignment == MinAlign(type.size, 16))
    lanes.spelling = fmt::format("treadle::vec<{}, {}>", lanes.members[0].spelling, lanes.count);
  return lanes;
}

TypeInfo reshape(TypeInfo type) {
  if (std::optional<TypeInfo> lanes = lanes_of(type)) return as_vector(type, *lanes);
  if (type.kind == Kind::record && StringRef(type.spelling).contains("treadle::dialects::Atomic<"))
    return type.members[0];
  bool writable = type.kind == Kind::span && !type.members[0].spelling.starts_with("const ");
  for (TypeInfo& member : type.members) member = for_host(std::move(member));
  if (type.kind == Kind::span) {
    TypeInfo span = span_type(type.members[0], writable);
    span.untyped = type.untyped;
    return span;
  }
  if (!holds_spans(type)) return type;
  if (type.kind == Kind::array) return array_type(type.members[0], type.count);
  type.size = 0;
  type.alignment = std::max<uint32_t>(type.alignment, alignof(abi::Span));
  for (TypeInfo& member : type.members) {
    member.offset = alignTo(type.size, member.alignment);
    type.size = member.offset + member.size;
  }
  type.size = alignTo(type.size, type.alignment);
  return type;
}

}  // namespace

TypeInfo for_host(TypeInfo written) {
  TypeInfo passed = reshape(written);
  passed.name = std::move(written.name);
  passed.offset = written.offset;
  return passed;
}

Value* buffer_root(const Entry& entry, uint32_t offset) {
  const std::vector<BufferInfo>& buffers = entry.info.buffers;
  auto buffer = std::ranges::find(buffers, offset, &BufferInfo::offset);
  return entry.function->getArg(first_buffer_parameter + (buffer - buffers.begin()));
}

void unpack(IRBuilderBase& builder, const Entry& entry, const TypeInfo& passed, uint32_t offset,
            const TypeInfo& written, Value* destination) {
  auto at = [&](Value* start, uint32_t bytes) { return builder.CreatePtrAdd(start, builder.getInt64(bytes)); };
  if (passed.kind == Kind::span) {
    builder.CreateStore(buffer_root(entry, offset), destination);
  } else if (!holds_spans(passed)) {
    builder.CreateMemCpy(destination, std::nullopt, at(entry.function->getArg(0), offset), Align(passed.alignment),
                         passed.size);
  } else if (passed.kind == Kind::record) {
    for (auto [from, to] : zip_equal(passed.members, written.members))
      unpack(builder, entry, from, offset + from.offset, to, at(destination, to.offset));
  } else {
    const TypeInfo &from = passed.members[0], &to = written.members[0];
    for (uint32_t i = 0; i < passed.count; ++i)
      unpack(builder, entry, from, offset + i * from.size, to, at(destination, i * to.size));
  }
}

}  // namespace treadle::compiler::dialects
