// A GEMM between its checks and its launch.
#pragma once

#include <treadle/gemm.hpp>
#include <treadle/gemm/plan.hpp>

namespace treadle::gemm {

/// A checked problem. Each buffer runs from its matrices' first element to their last.
struct Job {
  DType input, output;
  Plan plan;
  AnyBuffer lhs, rhs, product, bias, residual;
};

/// How many parts of `size` cover `count`.
constexpr uint64_t parts(uint64_t count, uint64_t size) { return (count + size - 1) / size; }

/// The sizes, scalars and orientations of a problem. Throws `ShapeError` or `Unsupported` for a size out of range.
Plan check_sizes(const GemmProblem& problem);

/// Checks a problem against its buffers, and fills in all of the plan but its tiling.
Job check(const GemmProblem& problem, DType input, DType output, const Operand& lhs, const Operand& rhs,
          const Operand& product);

}  // namespace treadle::gemm
