// A file is "\x93NUMPY", two bytes of version, the header's length in two bytes (four from version 2), a Python dict
// such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, and the elements. A record's descr is a list of
// (name, descr) or (name, descr, shape).
#include "operands/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include <treadle/dtype.hpp>
#include <treadle/error.hpp>

#include "bundle/files.hpp"
#include "operands/literal.hpp"
#include "operands/text.hpp"

namespace treadle::tools {
namespace {

using Kind = TypeInfo::Kind;

constexpr std::string_view magic = "\x93NUMPY";

// NumPy's own limit.
constexpr size_t max_axes = 64;

struct Code {
  std::string_view code, name;
  DType type;
  bool complex = false;
};

// NumPy has no bf16.
constexpr Code codes[] = {{"b1", "bool", DType::boolean},
                          {"i1", "int8", DType::i8},
                          {"u1", "uint8", DType::u8},
                          {"i2", "int16", DType::i16},
                          {"u2", "uint16", DType::u16},
                          {"i4", "int32", DType::i32},
                          {"u4", "uint32", DType::u32},
                          {"i8", "int64", DType::i64},
                          {"u8", "uint64", DType::u64},
                          {"f2", "float16", DType::f16},
                          {"f4", "float32", DType::f32},
                          {"f8", "float64", DType::f64},
                          {"c8", "complex64", DType::f32, true},
                          {"c16", "complex128", DType::f64, true}};

const Literal& field(const Literal& header, std::string_view key) {
  for (size_t i = 0; i + 1 < header.items.size(); i += 2)
    if (header.items[i].text == key) return header.items[i + 1];
  throw Error(fmt::format("its header has no {}", key));
}

std::vector<size_t> shape_of(const Literal& extents) {
  if (extents.kind != Literal::Kind::sequence || extents.items.size() > max_axes)
    throw Error("its shape is impossible");
  std::vector<size_t> shape;
  for (const Literal& extent : extents.items) {
    // Python 2 wrote long integers so.
    const std::optional<size_t> count =
        parse_count(extent.text.substr(0, extent.text.size() - extent.text.ends_with('L')));
    if (!count) throw Error("its shape is impossible");
    shape.push_back(*count);
  }
  return shape;
}

uint32_t checked_size(size_t bytes) {
  if (bytes == 0 || bytes > INT32_MAX) throw Error("a part of its records is empty, or takes 2 GiB or more");
  return bytes;
}

TypeInfo repeated(TypeInfo element, size_t count) {
  TypeInfo array{.kind = Kind::array, .size = checked_size(product({count, element.size})), .count = uint32_t(count)};
  array.members.push_back(std::move(element));
  return array;
}

// A number's spelling is its descr, which starts with its byte order.
TypeInfo type_of(const Literal& description) {
  if (description.kind != Literal::Kind::sequence) {
    const auto* found = std::ranges::find(codes, description.text.substr(!description.text.empty()), &Code::code);
    if (found == std::end(codes) || !std::string_view("<>|=").contains(description.text[0]))
      throw Error(fmt::format("it holds '{}', which is no type that a kernel has", description.text));
    TypeInfo number{
        .dtype = found->type, .spelling = std::string(description.text), .size = uint32_t(size_of(found->type))};
    return found->complex ? repeated(number, 2) : number;
  }
  TypeInfo record{.kind = Kind::record};
  size_t end = 0;
  for (const Literal& entry : description.items) {
    if (entry.items.size() < 2) throw Error("its header is damaged");
    // A name may come with a title. Padding is bytes with no name.
    const Literal &name = entry.items[0].items.empty() ? entry.items[0] : entry.items[0].items.back(),
                  &type = entry.items[1];
    if (std::string_view padding = type.text; name.text.empty() && consume(padding, "|V")) {
      end += checked_size(parse_count(padding).value_or(0));
      continue;
    }
    const std::vector<size_t> shape = entry.items.size() > 2 ? shape_of(entry.items[2]) : std::vector<size_t>();
    TypeInfo member = type_of(type);
    if (!shape.empty()) member = repeated(std::move(member), product(shape));
    member.name = name.text;
    member.offset = end;
    end = checked_size(end + member.size);
    record.members.push_back(std::move(member));
  }
  if (record.members.empty()) throw Error("its records hold no numbers");
  record.size = checked_size(end);
  return record;
}

void swap_bytes(const TypeInfo& type, char* bytes) {
  if (type.spelling.starts_with('>')) std::reverse(bytes, bytes + type.size);
  for (const TypeInfo& member : type.members)
    for (size_t i = 0; i < std::max(type.count, 1U); ++i) swap_bytes(member, bytes + member.offset + i * member.size);
}

// From the first axis fastest to the last axis fastest.
std::string transposed(std::string_view bytes, const std::vector<size_t>& shape, size_t item) {
  std::string result;
  for (size_t index = 0; index < bytes.size() / item; ++index) {
    size_t source = 0, rest = index;
    for (size_t extent : std::views::reverse(shape)) {
      source = source * extent + rest % extent;
      rest /= extent;
    }
    result.append(bytes, source * item, item);
  }
  return result;
}

std::string descr_of(const TypeInfo& type) {
  if (type.kind == Kind::scalar) return fmt::format("'<{}'", std::ranges::find(codes, type.dtype, &Code::type)->code);
  std::vector<std::string> entries;
  for (const TypeInfo& member : type.members) {
    const TypeInfo* element = &member;
    std::string shape;
    for (; element->kind == Kind::array; element = element->members.data()) shape += fmt::format("{},", element->count);
    entries.push_back(fmt::format("('{}', {}, ({}))", member.name, descr_of(*element), shape));
  }
  return fmt::format("[{}]", fmt::join(entries, ", "));
}

}  // namespace

Array parse_npy(std::string_view file) {
  if (!consume(file, magic) || file.size() < 6)
    throw Error(file.starts_with("PK") ? "it is an archive, as from numpy.savez; save one array with numpy.save"
                                       : "it is not a .npy file");
  if (file[0] < 1 || file[0] > 3)
    throw Error(fmt::format("it has format version {}, and only 1 to 3 are known", static_cast<uint8_t>(file[0])));
  size_t length = 0, length_bytes = file[0] == 1 ? 2 : 4;
  for (size_t i = 0; i < length_bytes; ++i) length |= size_t{static_cast<uint8_t>(file[2 + i])} << (8 * i);
  file.remove_prefix(2 + length_bytes);
  if (length > file.size()) throw Error("it is cut short");
  const Literal header = parse_literal(file.substr(0, length)), &description = field(header, "descr");
  file.remove_prefix(length);

  Array array{type_of(description), shape_of(field(header, "shape"))};
  if (const size_t expected = product(array.shape, array.element.size); file.size() != expected)
    throw Error(fmt::format("its shape needs {} bytes, and it has {}", expected, file.size()));
  const std::string_view fortran = field(header, "fortran_order").text;
  if (fortran != "True" && fortran != "False") throw Error("its header is damaged");
  array.bytes = fortran == "True" ? transposed(file, array.shape, array.element.size) : file;
  for (size_t at = 0; at < file.size(); at += array.element.size) swap_bytes(array.element, &array.bytes[at]);
  array.element.spelling = array.element.kind == Kind::record
                               ? "records"
                               : std::ranges::find(codes, description.text.substr(1), &Code::code)->name;
  return array;
}

Array read_npy(const std::filesystem::path& path) {
  std::string file = read_file(path);
  try {
    return parse_npy(file);
  } catch (const Error& error) {
    throw Error("cannot read " + path.string() + ": " + error.what());
  }
}

std::string to_npy(const Array& array) {
  std::string header = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({},), }}", descr_of(array.element),
                                   fmt::join(array.shape, ", "));
  // The names of members are UTF-8, which needs version 3.
  const bool plain = array.element.kind == Kind::scalar;
  std::string preamble = std::string(magic) + (plain ? '\1' : '\3') + '\0';
  const size_t length_bytes = plain ? 2 : 4, start = preamble.size() + length_bytes;
  // The elements start at a multiple of 64, after a line's end.
  header.resize((start + header.size() + 64) / 64 * 64 - start - 1, ' ');
  header += '\n';
  for (size_t i = 0; i < length_bytes; ++i) preamble += static_cast<char>(header.size() >> (8 * i));
  return preamble + header + array.bytes;
}

}  // namespace treadle::tools
