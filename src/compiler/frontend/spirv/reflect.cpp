// Shader layouts that C++ has no word for become records: an element with padding after it is `{value}`, and an array
// whose last padding holds the next member, as Direct3D's constant buffers allow, is `{first, last}`.
#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Alignment.h>

#include <treadle/dtype.hpp>

#include "compiler/frontend/interface.hpp"
#include "compiler/frontend/spirv/resources.hpp"
#include "compiler/text.hpp"

namespace treadle::compiler::spirv {

using Kind = Type::Kind;

namespace {

// The widest load of any device.
constexpr uint64_t max_alignment = 16;

// Where a value lies: what its address is a multiple of, and the bytes before whatever follows.
struct Place {
  uint64_t alignment, room;
  Place part(uint64_t offset, uint64_t end) const { return {llvm::MinAlign(alignment, offset), end - offset}; }
};

TypeInfo describe(const Type& type, Place place);

void add_member(TypeInfo& record, std::string name, uint64_t offset, TypeInfo member) {
  member.name = std::move(name);
  member.offset = offset;
  record.alignment = std::max(record.alignment, member.alignment);
  record.size = llvm::alignTo(offset + member.size, record.alignment);
  record.members.push_back(std::move(member));
}

TypeInfo padded(const Type& type, Place place) {
  TypeInfo element = describe(type, place);
  if (element.size != place.room && element.kind != TypeInfo::Kind::record) {
    TypeInfo wrapper{.kind = TypeInfo::Kind::record};
    add_member(wrapper, "value", 0, std::move(element));
    element = std::move(wrapper);
  }
  element.size = place.room;
  if (element.kind == TypeInfo::Kind::record) element.alignment = place.alignment;
  return element;
}

TypeInfo describe_sequence(const Type& type, Place place) {
  Place each = place.part(type.stride, 2 * type.stride);
  if (type.count * type.stride <= place.room) return array_type(padded(*type.element, each), type.count);
  uint64_t last = (type.count - 1) * type.stride;
  TypeInfo tail = describe(*type.element, place.part(last, place.room));
  if (type.count == 1) return array_type(std::move(tail), 1);
  TypeInfo record{.kind = TypeInfo::Kind::record};
  add_member(record, "first", 0, array_type(padded(*type.element, each), type.count - 1));
  add_member(record, "last", last, std::move(tail));
  return record;
}

TypeInfo describe_record(const Type& type, Place place) {
  if (type.name.empty() && type.members.size() == 1 && type.members[0].offset == 0)
    return describe(*type.members[0].type, place);
  std::vector<Type::Member> members = type.members;
  for (auto [index, member] : llvm::enumerate(members))
    member.name = identifier(member.name, fmt::format("member{}", index));
  std::erase_if(members, [](const Type::Member& member) { return member.type->size == 0; });
  std::ranges::stable_sort(members, {}, &Type::Member::offset);
  TypeInfo record{.kind = TypeInfo::Kind::record, .spelling = identifier(type.name, "")};
  for (auto [index, member] : llvm::enumerate(members)) {
    uint64_t end = index + 1 < members.size() ? members[index + 1].offset : place.room;
    add_member(record, member.name, member.offset, describe(*member.type, place.part(member.offset, end)));
  }
  return record;
}

TypeInfo describe(const Type& type, Place place) {
  if (type.size > place.room) throw Invalid("parts of a buffer or of the push constants overlap");
  while (llvm::alignTo(type.size, place.alignment) > place.room) place.alignment /= 2;
  place.room = llvm::alignDown(place.room, place.alignment);
  if (type.is_pointer()) throw Invalid("a buffer holds a pointer");
  if (type.kind == Kind::record) return describe_record(type, place);
  if (type.kind == Kind::scalar) return scalar_type(type.dtype == DType::boolean ? DType::u32 : type.dtype);
  if (type.is_row_major()) {
    Type row = sequence(Kind::vector, *type.element->element, type.count);
    return describe_sequence(sequence(Kind::matrix, row, type.element->count, type.element->stride), place);
  }
  TypeInfo array = describe_sequence(type, place);
  if (type.kind == Kind::vector && type.alignment <= place.alignment) {
    array.spelling = fmt::format("treadle::vec<{}, {}>", name_of(type.dtype), type.count);
    array.alignment = type.alignment;
  }
  return array;
}

}  // namespace

TypeInfo reflect(const Type& type) { return describe(type, {max_alignment, UINT32_MAX}); }

TypeInfo reflect_element(const Type& array) {
  return padded(*array.element, {llvm::MinAlign(max_alignment, array.stride), array.stride});
}

std::string identifier(std::string name, std::string otherwise) {
  if (name.empty()) return otherwise;
  return underscored(llvm::isDigit(name[0]) ? "_" + name : name);
}

}  // namespace treadle::compiler::spirv
