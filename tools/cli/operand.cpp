#include "cli/operand.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MathExtras.h>

#include <cmath>

#include <treadle/dtype.hpp>
#include <treadle/error.hpp>

#include "cli/values.hpp"

namespace treadle::tools {
namespace {

using Kind = TypeInfo::Kind;
using llvm::StringRef;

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

size_t product(const std::vector<size_t>& extents) {
  size_t count = 1;
  for (size_t extent : extents) count = llvm::SaturatingMultiply(count, extent);
  return count;
}

std::vector<size_t> parse_shape(StringRef text) {
  llvm::SmallVector<StringRef> extents;
  text.split(extents, 'x');
  std::vector<size_t> shape;
  for (StringRef extent : extents)
    if (extent.getAsInteger(10, shape.emplace_back()))
      throw Error("'" + text.str() + "' is not a count, nor a shape such as 2x3");
  return shape;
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

std::string pack_list(const TypeInfo& element, StringRef list) {
  llvm::SmallVector<StringRef> words;
  if (!list.empty()) list.split(words, ',');
  return pack(element, words.size(), false, [&](size_t i) {
    std::optional<Value> value = parse_value(words[i].trim());
    if (!value) throw Error("'" + words[i].str() + "' is not a number");
    return *value;
  });
}

}  // namespace

void Operand::parse(std::string_view given) {
  StringRef text = given;
  if (text.consume_front("@")) {
    Array file = read_npy(text.str());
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
  } else if (text.consume_front("zeros:")) {
    shape = parse_shape(text);
    if (product(shape) > max_buffer_bytes / element().size)
      throw Error(fmt::format("a buffer may take {} GiB at most", max_buffer_bytes >> 30));
    bytes.assign(product(shape) * element().size, '\0');
  } else {
    if (text.contains(':')) shape = parse_shape(text.split(':').first);
    bytes = pack_list(element(), text.contains(':') ? text.split(':').second : text);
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
