#include "operands/operand.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include <treadle/dtype.hpp>
#include <treadle/error.hpp>

#include "operands/text.hpp"
#include "operands/values.hpp"

namespace treadle::tools {
namespace {

using Kind = TypeInfo::Kind;

// The command holds every buffer in the host's memory too.
constexpr size_t max_buffer_bytes = size_t{1} << 34;

constexpr std::string_view forms = "write 1,2,3 or zeros:N or @FILE.npy";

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
    throw Error(fmt::format("'{}' is not a count, nor a shape such as 2x3; {}", text, forms));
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

// The type of all the numbers in `type`, if they have one.
std::optional<DType> common_type(const TypeInfo& type) {
  if (type.kind == Kind::scalar) return type.dtype;
  std::optional<DType> common = common_type(type.members[0]);
  for (const TypeInfo& member : type.members | std::views::drop(1))
    if (common_type(member) != common) return {};
  return common;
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
      throw Error(fmt::format("{} cannot hold {}, which is number {}", name_of(type), format_value(value), i + 1));
  }
  return bytes;
}

// The `index`th number among elements that are each made of `scalars`.
Value number_at(const std::string& bytes, const TypeInfo& element, const std::vector<Scalar>& scalars, size_t index) {
  auto [type, offset] = scalars[index % scalars.size()];
  return load_value(type, &bytes[index / scalars.size() * element.size + offset]);
}

std::string pack_list(const TypeInfo& element, std::string_view list) {
  std::vector<std::string_view> words = split(list, ',');
  return pack(element, words.size(), false, [&](size_t i) {
    std::optional<Value> value = parse_value(words[i]);
    if (!value) throw Error(fmt::format("'{}' is not a number; {}", words[i], forms));
    return *value;
  });
}

// Records go by position, as in NumPy, so a name that both sides have must be at the same place.
void check_order(const TypeInfo& file, const TypeInfo& kernel) {
  if (file.kind != Kind::record || kernel.kind != Kind::record) return;
  for (size_t i = 0; i < file.members.size(); ++i) {
    const auto same = std::ranges::find(kernel.members, file.members[i].name, &TypeInfo::name);
    if (same == kernel.members.end()) continue;
    if (same != kernel.members.begin() + std::min(i, kernel.members.size()))
      throw Error(fmt::format("'{}' is not at the same place in a '{}'", same->name, kernel.spelling));
    check_order(file.members[i], *same);
  }
}

// Converts a file's numbers, and leaves in `shape` the axes that count elements.
std::string pack_array(const TypeInfo& element, bool untyped, const Array& file, std::vector<size_t>& shape) {
  shape = file.shape;
  if (file.bytes.empty()) return {};
  const std::vector<Scalar> stored = scalars_of(file.element);
  const size_t width = scalars_of(element).size();
  if (untyped && stored.size() > 1) {
    shape.clear();
  } else if (file.element.kind != Kind::scalar) {
    if (stored.size() != width)
      throw Error(fmt::format("each is {} numbers, where a '{}' is {}", stored.size(), element.spelling, width));
    check_order(file.element, element);
  } else if (width > 1) {
    // The last axis may run over the numbers of one element.
    shape.resize(!shape.empty() && shape.back() == width ? shape.size() - 1 : 0);
  }
  return pack(element, product(file.shape, stored.size()), true,
              [&](size_t i) { return number_at(file.bytes, file.element, stored, i); });
}

// What a file has in place of `type`: no padding, no bf16, and nothing that holds no number.
TypeInfo packed(const TypeInfo& type) {
  TypeInfo result{.kind = type.kind,
                  .dtype = type.dtype == DType::bf16 ? DType::f32 : type.dtype,
                  .name = type.name,
                  .count = type.count};
  if (type.kind == Kind::scalar) result.size = size_of(result.dtype);
  for (const TypeInfo& member : type.members) {
    TypeInfo part = packed(member);
    if (part.size == 0) continue;
    part.offset = result.size;
    result.size += part.size * (type.kind == Kind::array ? type.count : 1);
    result.members.push_back(std::move(part));
  }
  return result;
}

}  // namespace

void Operand::parse(std::string_view text) {
  const auto check_count = [&](size_t count) {
    if (count != 1) throw Error(fmt::format("it is one '{}', and {} were given", type.spelling, count));
  };
  const bool untyped = type.untyped, is_number = untyped && consume(text, "number:");
  std::optional<DType> named = consume_type(text);
  if (named && !untyped) throw Error("the kernel gives its type; write the values alone");
  std::optional<Array> stored = consume(text, "@") ? std::optional(read_npy(text)) : std::nullopt;
  if (untyped) retype(type, named || !stored ? named : common_type(stored->element), is_number);
  if (stored) {
    try {
      bytes = pack_array(element(), untyped, *stored, shape);
    } catch (const Error& error) {
      throw Error(fmt::format("{} holds {}, and {}", text, stored->element.spelling, error.what()));
    }
  } else if (consume(text, "zeros:")) {
    shape = parse_shape(text);
    if (!is_buffer()) check_count(product(shape));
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
  if (!is_buffer()) check_count(count);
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
  const std::vector<Scalar> scalars = scalars_of(element());
  Array array{packed(element()), shape, {}};
  array.bytes = pack(array.element, product(shape, scalars.size()), true,
                     [&](size_t i) { return number_at(bytes, element(), scalars, i); });
  if (const std::optional<DType> common = common_type(array.element)) {
    array.element = {.dtype = *common, .size = static_cast<uint32_t>(size_of(*common))};
    if (scalars.size() > 1) array.shape.push_back(scalars.size());
  }
  for (; array.element.kind == Kind::array; array.element = TypeInfo(array.element.members[0]))
    array.shape.push_back(array.element.count);
  return array;
}

std::vector<Operand> operands_of(const KernelInfo& kernel) {
  std::vector<Operand> operands;
  for (const TypeInfo& parameter : kernel.parameters) collect(parameter, parameter.name, parameter.offset, operands);
  return operands;
}

}  // namespace treadle::tools
