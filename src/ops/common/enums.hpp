// Refuses an enum that holds none of its enumerators, as one that is cast from a file's number may.
#pragma once

#include <string>
#include <utility>

#include <treadle/activation.hpp>
#include <treadle/elementwise/operations.hpp>
#include <treadle/fft.hpp>
#include <treadle/gather.hpp>
#include <treadle/gemm.hpp>
#include <treadle/layout.hpp>
#include <treadle/recurrent.hpp>
#include <treadle/reduce.hpp>
#include <treadle/resize.hpp>
#include <treadle/window.hpp>

#include "ops/common/call.hpp"

namespace treadle::ops {

/// For each enum that an operation takes, its name and the value of its last enumerator. The first is zero.
#define TREADLE_ENUM(Enum, last) \
  constexpr std::pair<const char*, Enum> name_and_last(Enum) { return {#Enum, Enum::last}; }
TREADLE_ENUM(Activation, sigmoid)
TREADLE_ENUM(Binary, atan2)
TREADLE_ENUM(Direction, bidirectional)
TREADLE_ENUM(DType, f64)
TREADLE_ENUM(FftNorm, forward)
TREADLE_ENUM(GateFunction::Kind, softplus)
TREADLE_ENUM(ImageLayout, channels_last)
TREADLE_ENUM(Indexing, coordinates)
TREADLE_ENUM(Mode, deterministic)
TREADLE_ENUM(Padding, same_lower)
TREADLE_ENUM(PadMode, wrap)
TREADLE_ENUM(Reduction, argmax)
TREADLE_ENUM(ResizeCoordinates, tf_crop_and_resize)
TREADLE_ENUM(ResizeFilter, cubic)
TREADLE_ENUM(ResizeFit, not_smaller)
TREADLE_ENUM(ResizeRounding, ceil)
TREADLE_ENUM(ScatterReduction, mean)
TREADLE_ENUM(Unary, shrink)
TREADLE_ENUM(WeightFormat, q4_0)
#undef TREADLE_ENUM

/// Throws `ShapeError` for `argument`, which holds a `value` that the enum `name` lacks.
[[noreturn]] inline void refuse_enum(const char* operation, const char* argument, uint32_t value, const char* name) {
  throw ShapeError(operation, argument, "is " + std::to_string(value) + ", which is no " + name);
}

/// Returns `value` if it is one of its enumerators, and otherwise throws `ShapeError` for `argument`.
template <class Enum>
Enum check_enum(const char* operation, const char* argument, Enum value) {
  const auto [name, last] = name_and_last(value);
  if (value > last) refuse_enum(operation, argument, std::to_underlying(value), name);
  return value;
}

/// The same in the name of a call.
template <class Enum>
Enum check_enum(const Call& call, const char* argument, Enum value) {
  return check_enum(call.operation(), argument, value);
}

}  // namespace treadle::ops
