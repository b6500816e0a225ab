// The operands of a product of bytes: their checks, and the pass that brings them into form.
#pragma once

#include <treadle/int8_gemm.hpp>

#include "ops/int8/scales.hpp"

namespace treadle::int8 {

/// What a caller calls an operand and its parts.
struct Names {
  const char *values, *scale, *zero_point;
};

/// Checks a scale, a zero point or a bias whose shape broadcasts to `lines`, and gives it that shape.
Tensor term_for(const ops::Call& call, const char* argument, const Tensor& term, const Dims& lines);

/// Checks the types of an operand's parts.
void check_operand(const ops::Call& call, const Names& names, const Quantized& operand);

/// Checks an operand, and gives its rows (`depth_axis` -1) or columns (-2). A vector is one line.
Lines lines_of(const ops::Call& call, const Names& names, const Quantized& operand, int64_t depth_axis);

/// The length of a line of `depth` with its padding.
int64_t padded(int64_t depth);

/// Records whatever it takes to make the lines aligned runs of whole pieces of `type`, and to have `sums` if wanted.
void bring_into_form(const ops::Call& call, Lines& lines, DType type, bool wants_sums);

/// A copy in that form, of i8 and with sums, in memory of its own.
Lines packed(const ops::Call& call, const Lines& lines);

}  // namespace treadle::int8
