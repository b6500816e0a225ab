// The ways to run a product of bytes, and the choice among them.
#pragma once

#include <utility>

#include "int8_dots.treadle.hpp"
#include "ops/common/call.hpp"
#include "ops/gemm/variants.hpp"

namespace treadle::int8 {

using ::kernels::treadle::int8::Side, ::kernels::treadle::int8::Term, ::kernels::treadle::int8::Terms;

/// One of GEMM's tilings, or with none the thin kernel.
struct Variant {
  const gemm::Variant* tiles = nullptr;

  std::string name() const { return tiles ? tiles->id.name() : "thin"; }
  /// Whether the kernel needs no sums of lines.
  bool sums_lines() const { return !tiles; }
};

/// A batch of matrices with contiguous rows. Strides count elements.
struct Matrices {
  AnyBuffer memory;
  int64_t rows, columns, stride, batch_stride;
};

/// The names of the variants that `device` can run.
std::vector<std::string> variant_names(const DeviceInfo& device);

/// The variant called `forced`, or if that is empty the best for `batch` products of `m` by `n` lines of `depth`.
Variant choose(const ops::Call& call, const std::string& forced, int64_t m, int64_t n, int64_t depth, int64_t batch);

/// The types in which a variant takes operands that now have these.
std::pair<DType, DType> operand_types(const Variant& variant, DType left, DType right);

/// Records the products of lines that are runs of whole aligned pieces.
void launch(const ops::Call& call, const Variant& variant, int64_t batch, const Matrices& left, const Matrices& right,
            const Matrices& product, const Terms& terms);

/// How a kernel sees results of `type`.
gemm::Layout product_layout(const Matrices& product, DType type);

}  // namespace treadle::int8
