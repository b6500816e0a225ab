// Chooses the built-in kernel for a step, once its operands have been checked.
#pragma once

#include "ops/elementwise/kernels/task.hpp"
#include "ops/elementwise/launch.hpp"
#include "ops/elementwise/operands.hpp"

namespace treadle::elementwise {

/// Records `task` on floats.
void on_floats(const ops::Call& call, const Task& task, std::initializer_list<Feed> feeds, const Tensor& out);

/// Records a step of the kernels for integers, which `type` gives their sign and, with `out`, their width.
void on_integers(const ops::Call& call, uint32_t step, DType type, std::initializer_list<Feed> feeds,
                 const Tensor& out);

/// Records a conversion of `x`, which broadcasts to `out`.
void convert(const ops::Call& call, const Tensor& x, const Tensor& out);

/// The word for a number among operands of `type`. Floats keep the precision of f32.
Feed number_feed(const ops::Call& call, const char* name, const Scalar& number, DType type);

/// `operand` as the kernels for `type` take it.
Feed feed(const ops::Call& call, const Named& operand, DType type);

}  // namespace treadle::elementwise
