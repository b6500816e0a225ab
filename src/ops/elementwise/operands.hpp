// The type and the shape that several operands have in common.
#pragma once

#include <treadle/elementwise.hpp>

#include "ops/common/call.hpp"

namespace treadle::elementwise {

/// Every type but f64.
inline constexpr DType number_types[] = {DType::f32, DType::f16, DType::bf16, DType::boolean, DType::i8,  DType::u8,
                                         DType::i16, DType::u16, DType::i32,  DType::u32,     DType::i64, DType::u64};

/// An operand, and what errors call it.
struct Named {
  const char* name;
  const Term& term;
};

/// Checks that each operand is there, and gives the type that holds them all. A number counts only by its kind.
DType common_type(const ops::Call& call, std::initializer_list<Named> operands);

/// The shape to which all of `operands` broadcast.
Dims common_shape(const ops::Call& call, std::initializer_list<Named> operands);

}  // namespace treadle::elementwise
