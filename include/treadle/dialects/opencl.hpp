// OpenCL C's built-in functions. Clang declares them and settles each call's types; the compiler then generates, for
// each one that a file uses, a C++ function that calls its namesake here.
#pragma once

#include <treadle/dialects/opencl/functions.hpp>
#include <treadle/dialects/opencl/memory.hpp>
#include <treadle/dialects/opencl/work_items.hpp>

namespace treadle::dialects::opencl {

/// Stores a function's value as the type that OpenCL gives it. In a vector, true is -1.
template <class Result, class Value>
void deliver(Result* result, Value value) {
  if constexpr (AnyVector<Result> && std::is_same_v<Element<Value>, bool>)
    *result = -Result(value);
  else
    *result = static_cast<Result>(value);
}

}  // namespace treadle::dialects::opencl
