// The numbers in a kernel's memory, as reflection describes them.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include <treadle/dtype.hpp>

namespace treadle::detail {

/// A number of any `DType`, held exactly: every 64-bit integer and every double fits.
using Value = long double;
static_assert(std::numeric_limits<Value>::digits >= 64);

/// One number inside a struct or an array.
struct Scalar {
  DType type;
  size_t offset;
};

/// Calls `visit` with a value of the C++ type of `type`.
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

/// The 16-bit floats convert to and from the built-in types by way of these.
template <class T>
using Builtin = std::conditional_t<std::is_class_v<T>, float, T>;

/// The numbers that make up a type without spans, in order.
inline std::vector<Scalar> scalars_of(const TypeInfo& type) {
  std::vector<Scalar> scalars;
  const auto collect = [&](this const auto& self, const TypeInfo& part, size_t offset) -> void {
    if (part.kind == TypeInfo::Kind::scalar) scalars.push_back({part.dtype, offset});
    for (const TypeInfo& member : part.members)
      for (size_t i = 0; i < (part.kind == TypeInfo::Kind::array ? part.count : 1); ++i)
        self(member, offset + member.offset + i * member.size);
  };
  collect(type, 0);
  return scalars;
}

/// Reads a number of `type` from `bytes`.
inline Value load_value(DType type, const void* bytes) {
  if (type == DType::boolean) return *static_cast<const char*>(bytes) != 0;
  return with_type(type, [&]<class T>(T value) -> Value {
    std::memcpy(&value, bytes, sizeof value);
    return static_cast<Builtin<T>>(value);
  });
}

}  // namespace treadle::detail
