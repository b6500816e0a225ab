// The link between C++'s number types and `DType`.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include <treadle/float16.hpp>
#include <treadle/reflection.hpp>

namespace treadle {

/// A type that has a `DType`.
template <class T>
concept Number = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_same_v<std::remove_cv_t<T>, f16> ||
                 std::is_same_v<std::remove_cv_t<T>, bf16>;

/// The `DType` of `T`.
template <Number T>
inline constexpr DType dtype_of = [] {
  using Plain = std::remove_cv_t<T>;
  constexpr bool sign = std::is_signed_v<T>;
  if (std::is_same_v<Plain, bool>) return DType::boolean;
  if (std::is_same_v<Plain, f16>) return DType::f16;
  if (std::is_same_v<Plain, bf16>) return DType::bf16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::f32 : DType::f64;
  switch (sizeof(T)) {
    case 1: return sign ? DType::i8 : DType::u8;
    case 2: return sign ? DType::i16 : DType::u16;
    case 4: return sign ? DType::i32 : DType::u32;
    default: return sign ? DType::i64 : DType::u64;
  }
}();

/// The size of one value in bytes.
constexpr size_t size_of(DType type) {
  constexpr size_t sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  return sizes[static_cast<size_t>(type)];
}

/// Each type's name, indexed by its value. Bundles store types by these names.
inline constexpr std::string_view dtype_names[] = {"bool", "i8",  "u8",  "i16",  "u16", "i32", "u32",
                                                   "i64",  "u64", "f16", "bf16", "f32", "f64"};

/// The type's name, such as "f32".
constexpr std::string_view name_of(DType type) { return dtype_names[static_cast<size_t>(type)]; }

}  // namespace treadle
