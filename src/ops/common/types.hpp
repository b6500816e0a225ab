// The kinds of `DType`.
#pragma once

#include <treadle/scalar.hpp>

#include "ops/common/call.hpp"

namespace treadle::ops {

/// Whether `type` is a floating-point type of any width.
constexpr bool is_float(DType type) {
  return type == DType::f16 || type == DType::bf16 || type == DType::f32 || type == DType::f64;
}

/// Whether `type` is an integer type that has negative values.
constexpr bool is_signed(DType type) {
  return type == DType::i8 || type == DType::i16 || type == DType::i32 || type == DType::i64;
}

/// The integer type of that size.
constexpr DType integer_type(size_t bytes, bool is_signed) {
  if (bytes == 1) return is_signed ? DType::i8 : DType::u8;
  if (bytes == 2) return is_signed ? DType::i16 : DType::u16;
  if (bytes == 4) return is_signed ? DType::i32 : DType::u32;
  return is_signed ? DType::i64 : DType::u64;
}

/// The greatest value of an integer type.
constexpr uint64_t highest(DType type) {
  return type == DType::boolean ? 1 : UINT64_MAX >> (64 - 8 * size_of(type) + is_signed(type));
}

/// The least.
constexpr int64_t lowest(DType type) { return is_signed(type) ? static_cast<int64_t>(~highest(type)) : 0; }

/// The one of three kernels that is for `type`.
inline AnyKernel float_kernel(DType type, const AnyKernel& f32, const AnyKernel& f16, const AnyKernel& bf16) {
  return type == DType::f32 ? f32 : type == DType::f16 ? f16 : bf16;
}

/// `value.bits(type)`. Throws `ShapeError` for `argument` if there are none.
uint64_t encoded(const Call& call, const char* argument, const Scalar& value, DType type);

}  // namespace treadle::ops
