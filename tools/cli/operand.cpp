#include "cli/operand.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include <treadle/dtype.hpp>
#include <treadle/error.hpp>

#include "cli/text.hpp"
#include "cli/values.hpp"

namespace treadle::tools {
namespace {

using Kind = TypeInfo::Kind;

// The command holds every buffer in the host's memory too.
constexpr size_t max_buffer_bytes = size_t{1} << 34;

void collect(const TypeInfo& type, const std::string& name, size_t offset, std::vector<Operand>& operands) {
  if (!holds_spans(type) || type.kind == Kind::span || type.kind == Kind::mdspan) {
    if (!scalars_of(type).empty()) operands.push_back({name, type, offset});
  } else if (type.kind == Kind::record) {
    for (const TypeInfo& member : type.members)
      collect(member, name + "." + member.name, offset + member.offset, operands);
  } else {
    for (size_t i = 0; i < type.count; ++i)
      collect(type.members[0], fmt::format("{}[{}]", name, i), offset + i * type.members[0].size, operands);
  }
}

std::vector<size_t> parse_shape(std::string_view text) {
  std::vector<std::string_view> extents = split(text, 'x');
  if (extents.empty() || !std::ranges::all_of(extents, [](auto extent) { return parse_count(extent).has_value(); }))
    throw Error(fmt::format("'{}' is not a count, nor a shape such as 2x3", text));
  std::vector<size_t> shape(extents.size());
  std::ranges::transform(extents, shape.begin(), [](auto extent) { return parse_count(extent).value_or(0); });
  return shape;
}

// Removes a prefix such as "f32:".
std::optional<DType> consume_type(std::string_view& text) {
  for (size_t type = 0; type < std::size(dtype_names); ++type)
    if (consume(text, std::string(dtype_names[type]) + ":")) return static_cast<DType>(type);
  return {};
}

// Gives an untyped parameter the type that the user names.
void retype(TypeInfo& type, std::optional<DType> named, bool is_number) {
  bool is_buffer = type.kind == Kind::span && !is_number;
  if (!named && is_buffer && type.members[0].size > 1) return;
  if (!named) throw Error("the code does not give its type; write that first, as in f32:1,2,3 or f32:zeros:5");
  TypeInfo number{
      .dtype = *named, .spelling = std::string(name_of(*named)), .size = static_cast<uint32_t>(size_of(*named))};
  uint32_t size = type.kind == Kind::span ? sizeof(uint64_t) : type.size;
  if (!is_buffer && size % number.size != 0)
    throw Error(fmt::format("it has {} bytes, which is no {}", size, number.spelling));
  if (!is_buffer)
    type = {
        .kind = Kind::array, .spelling = fmt::format("{}-byte value", size), .size = size, .count = size / number.size};
  type.members = {number};
}

// Lays `count` numbers out as elements. Those from a file are `exact`: a float is not rounded to another.
std::string pack(const TypeInfo& element, size_t count, bool exact, auto value_at) {
  std::vector<Scalar> scalars = scalars_of(element);
  if (count % scalars.size())
    throw Error(fmt::format("a '{}' is {} numbers, and {} were given", element.spelling, scalars.size(), count));
  std::string bytes(count / scalars.size() * element.size, '\0');
  for (size_t i = 0; i < count; ++i) {
    auto [type, offset] = scalars[i % scalars.size()];
    Value value = value_at(i);
    std::optional<Value> stored = store_value(type, value, &bytes[i / scalars.size() * element.size + offset]);
    if (!stored || (exact && *stored != value && !std::isnan(value)))
      throw Error(
          fmt::format("{} cannot hold {}, which is number {}", name_of(type), format_value(DType::f64, value), i + 1));
  }
  return bytes;
}

std::string pack_list(const TypeInfo& element, std::string_view list) {
  std::vector<std::string_view> words = split(list, ',');
  return pack(element, words.size(), false, [&](size_t i) {
    std::optional<Value> value = parse_value(words[i]);
    if (!value) throw Error(fmt::format("'{}' is not a number", words[i]));
    return *value;
  });
}

}  // namespace

void Operand::parse(std::string_view text) {
  bool is_number = type.untyped && consume(text, "number:");
  std::optional<DType> named = consume_type(text);
  if (named && !type.untyped) throw Error("the kernel gives its type; write the values alone");
  std::optional<Array> stored = consume(text, "@") ? std::optional(read_npy(text)) : std::nullopt;
  if (type.untyped) retype(type, named || !stored ? named : stored->type, is_number);
  if (stored) {
    const Array& file = *stored;
    bytes = pack(element(), product(file.shape), true,
                 [&](size_t i) { return load_value(file.type, &file.bytes[i * size_of(file.type)]); });
    shape = file.shape;
    // The last axis may run over the numbers of one element.
    if (size_t width = scalars_of(element()).size(); width > 1) {
      if (!shape.empty() && shape.back() == width)
        shape.pop_back();
      else
        shape.clear();
    }
  } else if (consume(text, "zeros:")) {
    shape = parse_shape(text);
    if (product(shape) > max_buffer_bytes / element().size)
      throw Error(fmt::format("a buffer may take {} GiB at most", max_buffer_bytes >> 30));
    bytes.assign(product(shape) * element().size, '\0');
  } else {
    size_t colon = text.find(':');
    if (colon != text.npos) shape = parse_shape(text.substr(0, colon));
    bytes = pack_list(element(), text.substr(colon + 1));
  }
  size_t count = bytes.size() / element().size;
  if (shape.empty()) shape = {count};
  if (product(shape) != count)
    throw Error(fmt::format("the shape {} does not have {} elements", fmt::join(shape, "x"), count));
  if (!is_buffer() && count != 1) throw Error(fmt::format("it is one '{}', and {} were given", type.spelling, count));
  if (type.kind == Kind::mdspan && shape.size() != type.count)
    throw Error(fmt::format("it has {} axes, and {} were given; write a shape first, as in 2x3:1,2,3,4,5,6", type.count,
                            shape.size()));
}

std::string Operand::text() const {
  std::vector<Scalar> scalars = scalars_of(element());
  std::string text;
  for (size_t start = 0; start < bytes.size(); start += element().size)
    for (auto [dtype, at] : scalars)
      text.append(text.empty() ? "" : " ").append(format_value(dtype, load_value(dtype, &bytes[start + at])));
  return text;
}

Array Operand::array() const {
  std::vector<Scalar> scalars = scalars_of(element());
  Array array{scalars[0].type == DType::bf16 ? DType::f32 : scalars[0].type, shape, {}};
  if (std::ranges::any_of(scalars, [&](Scalar scalar) { return scalar.type != scalars[0].type; }))
    array.type = DType::f64;
  if (scalars.size() > 1) array.shape.push_back(scalars.size());
  TypeInfo number{.dtype = array.type, .size = static_cast<uint32_t>(size_of(array.type))};
  array.bytes = pack(number, product(array.shape), true, [&](size_t i) {
    auto [dtype, at] = scalars[i % scalars.size()];
    return load_value(dtype, &bytes[i / scalars.size() * element().size + at]);
  });
  return array;
}

std::vector<Operand> operands_of(const KernelInfo& kernel) {
  std::vector<Operand> operands;
  for (const TypeInfo& parameter : kernel.parameters) collect(parameter, parameter.name, parameter.offset, operands);
  return operands;
}

}  // namespace treadle::tools
