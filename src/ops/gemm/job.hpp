// A GEMM between its checks and its launch.
#pragma once

#include <treadle/gemm.hpp>
#include <treadle/gemm/plan.hpp>

#include "ops/common/call.hpp"

namespace treadle::gemm {

/// A checked problem. Each buffer runs from its matrices' first element to their last.
struct Job {
  DType input, output;
  Plan plan;
  AnyBuffer lhs, rhs, product, bias, residual;
  Activation activation = Activation::none;
  /// Whether the product has half of the plan's columns: see `MatmulOptions::gated`.
  bool gated = false;
  /// Whether `rhs` lies in panels, and what they hold.
  bool in_panels = false;
  WeightFormat format = WeightFormat::plain;
  AnyBuffer scales{};
};

using ops::parts;

/// The bits of each of a job's weights.
constexpr uint32_t weight_bits(WeightFormat format, DType type) {
  return format == WeightFormat::q4_0 ? 4 : format == WeightFormat::q8_0 ? 8 : 8 * size_of(type);
}

/// The place of a float type in a table of kernels: f32, f16, bf16.
constexpr size_t float_index(DType type) { return type == DType::f32 ? 0 : type == DType::f16 ? 1 : 2; }

/// Completes `layout`, whose rows and columns are set, and returns the part of the buffer that it covers.
AnyBuffer place(const char* argument, const Operand& operand, DType type, const MatrixLayout& given, uint32_t batch,
                Layout& layout);

/// The sizes, scalars and orientations of a problem. Throws `ShapeError` or `Unsupported` for a size out of range.
Plan check_sizes(const GemmProblem& problem);

/// Checks a problem against its buffers, and fills in all of the plan but its tiling.
Job check(const GemmProblem& problem, DType input, DType output, const Operand& lhs, const Operand& rhs,
          const Operand& product);

}  // namespace treadle::gemm
