// A product of two operands' lines, which is what both matmul and convolution come to.
#pragma once

#include "ops/int8/lines.hpp"
#include "ops/int8/variants.hpp"

namespace treadle::int8 {

/// Checks all of the options but the bias's shape, and gives the result's type.
DType result_type(const ops::Call& call, const Int8Options& options, bool operands_are_scaled, const Tensor& out);

/// All that a kernel takes besides its operands and the numbers for each line.
Terms common_terms(const ops::Call& call, const Int8Options& options, const Lines& left, const Lines& right,
                   DType type);

/// Records the product into `out`, [..., left lines, right lines], to whose leading axes those of both broadcast.
void multiply(const ops::Call& call, const Int8Options& options, Lines left, Lines right, const Tensor& out);

}  // namespace treadle::int8
