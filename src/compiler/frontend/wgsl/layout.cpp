// The rules are those of "Memory Layout" in the WGSL specification.
#include <fmt/format.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/Regex.h>

#include "compiler/frontend/interface.hpp"
#include "compiler/frontend/wgsl/syntax.hpp"

namespace treadle::compiler::wgsl {
namespace {

using llvm::StringRef;

// By the first letter of a scalar's name, or the last of a vector's short one. A `bool` may be in workgroup memory.
Layout scalar(char letter) {
  const TypeInfo type = scalar_type(letter == 'f'   ? DType::f32
                                    : letter == 'h' ? DType::f16
                                    : letter == 'i' ? DType::i32
                                                    : DType::u32);
  return {type, type.size};
}

Layout vector_of(const Layout& component, uint32_t count) {
  return {array_type(component.type, count), component.alignment * (count == 2 ? 2 : 4)};
}

// An element that is followed by padding becomes a record of the whole stride.
Layout array_of(const Layout& element, uint32_t count) {
  TypeInfo type = element.type;
  if (const uint32_t stride = llvm::alignTo(type.size, element.alignment); stride != type.size) {
    type.name = "value";
    type = {.kind = TypeInfo::Kind::record, .size = stride, .alignment = type.alignment, .members = {type}};
  }
  return {array_type(type, count), element.alignment};
}

Layout record_of(const File& file, const Declaration& record, unsigned depth) {
  Layout layout{{.kind = TypeInfo::Kind::record, .spelling = record.name.str()}, 1};
  uint64_t end = 0;
  for (const Declaration& member : file.members(record)) {
    auto [type, alignment, open] = layout_of(file, member.type, member.name, depth + 1);
    const auto at_least = [&](const char* attribute, uint32_t least) {
      const auto given = member.attributes.find(attribute);
      return given == member.attributes.end() ? least : std::max(least, file.evaluate(given->second, member.name));
    };
    alignment = at_least("align", alignment);
    type.name = member.name;
    type.offset = llvm::alignTo(end, alignment);
    end = uint64_t{type.offset} + at_least("size", type.size);
    if (end > INT32_MAX) file.fail(member.name, "this struct is too large");
    layout.alignment = std::max(layout.alignment, alignment);
    layout.type.alignment = std::max(layout.type.alignment, type.alignment);
    layout.open = open;
    layout.type.members.push_back(std::move(type));
  }
  if (end == 0) file.fail(record.name, "a struct needs a member");
  layout.type.size = llvm::alignTo(end, layout.alignment);
  return layout;
}

}  // namespace

Layout layout_of(const File& file, Tokens type, StringRef near, unsigned depth) {
  if (type.empty() || depth > max_depth) file.fail(near, "expected a type that does not contain itself");
  const StringRef name = type.front();
  file.spend(name);
  const std::vector<Tokens> arguments = File::split(type.size() > 2 ? type.drop_front(2).drop_back() : Tokens());
  const auto element = [&] { return layout_of(file, arguments.empty() ? Tokens() : arguments[0], name, depth + 1); };
  if (const Declaration* declared = file.find(name))
    return declared->keyword == "struct" ? record_of(file, *declared, depth)
                                         : layout_of(file, declared->value, name, depth + 1);
  if (llvm::is_contained({"f32", "f16", "i32", "u32", "bool"}, name)) return scalar(name == "f16" ? 'h' : name[0]);
  if (name == "atomic") return element();
  if (name == "array") {
    const uint32_t count = arguments.size() < 2 ? 1 : file.evaluate(arguments[1], name);
    Layout array = array_of(element(), count);
    if (count == 0 || uint64_t{count} * array.type.members[0].size > INT32_MAX)
      file.fail(name, "an array must have from 1 to 2^31 bytes");
    array.open = arguments.size() < 2;
    return array;
  }
  llvm::SmallVector<StringRef, 5> parts;
  if (!llvm::Regex("^(vec|mat([234])x)([234])([fhiu]?)$").match(name, &parts))
    file.fail(name, fmt::format("there is no type '{}' for a buffer", name.str()));
  const Layout column = vector_of(parts[4].empty() ? element() : scalar(parts[4][0]), parts[3][0] - '0');
  return parts[2].empty() ? column : array_of(column, parts[2][0] - '0');
}

}  // namespace treadle::compiler::wgsl
