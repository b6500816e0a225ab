#include "cli/values.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>

#include <treadle/dtype.hpp>

namespace treadle::tools {
namespace {

static_assert(std::numeric_limits<Value>::digits >= 64);

// Calls `visit` with a value of the C++ type of `type`.
auto with_type(DType type, auto visit) {
  switch (type) {
    case DType::boolean: return visit(bool{});
    case DType::i8: return visit(int8_t{});
    case DType::u8: return visit(uint8_t{});
    case DType::i16: return visit(int16_t{});
    case DType::u16: return visit(uint16_t{});
    case DType::i32: return visit(int32_t{});
    case DType::u32: return visit(uint32_t{});
    case DType::i64: return visit(int64_t{});
    case DType::u64: return visit(uint64_t{});
    case DType::f16: return visit(f16{});
    case DType::bf16: return visit(bf16{});
    case DType::f32: return visit(float{});
    default: return visit(double{});
  }
}

// The 16-bit floats convert to and from the built-in types by way of these.
template <class T>
using Builtin = std::conditional_t<std::is_class_v<T>, float, T>;

void collect(const TypeInfo& type, size_t offset, std::vector<Scalar>& scalars) {
  if (type.kind == TypeInfo::Kind::scalar) scalars.push_back({type.dtype, offset});
  for (const TypeInfo& member : type.members)
    for (size_t i = 0; i < (type.kind == TypeInfo::Kind::array ? type.count : 1); ++i)
      collect(member, offset + member.offset + i * member.size, scalars);
}

}  // namespace

std::vector<Scalar> scalars_of(const TypeInfo& type) {
  std::vector<Scalar> scalars;
  collect(type, 0, scalars);
  return scalars;
}

Value load_value(DType type, const char* bytes) {
  if (type == DType::boolean) return *bytes != 0;
  return with_type(type, [&]<class T>(T value) -> Value {
    std::memcpy(&value, bytes, sizeof value);
    return static_cast<Builtin<T>>(value);
  });
}

std::optional<Value> store_value(DType type, Value value, char* bytes) {
  return with_type(type, [&]<class T>(T) -> std::optional<Value> {
    if constexpr (std::is_integral_v<T>)
      if (value != std::trunc(value) || value < std::numeric_limits<T>::min() || value > std::numeric_limits<T>::max())
        return {};
    T converted = static_cast<Builtin<T>>(value);
    Value stored = static_cast<Builtin<T>>(converted);
    if (std::isinf(stored) && !std::isinf(value)) return {};
    std::memcpy(bytes, &converted, sizeof converted);
    return stored;
  });
}

std::optional<Value> parse_value(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  std::string terminated(text);
  char* end = nullptr;
  Value value = std::strtold(terminated.c_str(), &end);
  return !text.empty() && *end == '\0' ? std::optional(value) : std::nullopt;
}

std::string format_value(DType type, Value value) {
  return with_type(type, [&]<class T>(T) { return fmt::format("{}", +static_cast<Builtin<T>>(value)); });
}

}  // namespace treadle::tools
