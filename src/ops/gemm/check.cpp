// Checks a GEMM's types, shapes, strides, offsets and overlaps.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "ops/common/enums.hpp"
#include "ops/common/words.hpp"
#include "ops/gemm/job.hpp"

namespace treadle::gemm {
namespace {

/// Kernels count rows and columns in 32 bits, the copy engine's coordinates are signed, and a tile may overhang.
constexpr uint64_t max_extent = (uint64_t{1} << 31) - 1024;

[[noreturn]] void refuse(const char* argument, const std::string& problem) {
  throw ShapeError("gemm", argument, problem);
}

uint64_t non_negative(Size size, const char* argument, const char* what) {
  if (const auto value = static_cast<int64_t>(size.value); value < 0)
    refuse(argument, fmt::format("has a negative {}: {}", what, value));
  return size;
}

uint32_t extent(Size size, const char* argument) {
  if (non_negative(size, argument, "value") > max_extent)
    throw Unsupported("gemm", fmt::format("a smaller {}", argument), fmt::format("at most {}", max_extent),
                      std::to_string(size.value));
  return static_cast<uint32_t>(size.value);
}

/// `count * stride + more`, or the largest number if that overflows: more than any buffer holds.
uint64_t reach(uint64_t count, uint64_t stride, uint64_t more) {
  constexpr uint64_t most = std::numeric_limits<uint64_t>::max();
  return count != 0 && stride > (most - more) / count ? most : count * stride + more;
}

/// Whether the matrices of a batch follow each other, or lie side by side within the rows' stride.
bool disjoint_matrices(const Layout& layout, uint32_t batch) {
  return batch == 1 || layout.batch_stride >= reach(layout.rows - 1, layout.stride, layout.columns) ||
         (layout.batch_stride >= layout.columns &&
          layout.stride >= reach(batch - 1, layout.batch_stride, layout.columns));
}

void check_overlaps(const Job& job) {
  if (job.product.empty()) return;
  const Plan& plan = job.plan;
  if (!disjoint_matrices(plan.product, plan.batch))
    refuse("product", fmt::format("has a batch stride of {}, so its matrices overlap", plan.product.batch_stride));
  // A thread reads each residual just before it writes the same place.
  const bool in_place = job.residual.region().address == job.product.region().address &&
                        plan.residual.stride == plan.product.stride &&
                        plan.residual.batch_stride == plan.product.batch_stride;
  if (job.product.overlaps(job.lhs)) refuse("product", "overlaps lhs");
  if (job.product.overlaps(job.rhs)) refuse("product", "overlaps rhs");
  if (job.product.overlaps(job.bias)) refuse("product", "overlaps bias");
  if (job.product.overlaps(job.residual) && !in_place) refuse("product", "overlaps residual without being the same");
}

/// An operand with `extent` rows or columns besides K.
Layout operand_shape(uint32_t extent, uint32_t k, bool k_major) {
  return {.rows = k_major ? extent : k, .columns = k_major ? k : extent, .k_major = k_major};
}

}  // namespace

AnyBuffer place(const char* argument, const Operand& operand, DType type, const MatrixLayout& given, uint32_t batch,
                Layout& layout) {
  if (operand.type && ops::check_enum("gemm", argument, *operand.type) != type)
    refuse(argument, fmt::format("holds {}, but this GEMM takes {}", name_of(*operand.type), name_of(type)));
  const size_t element = size_of(type);
  if (operand.buffer.alignment() < element) refuse(argument, fmt::format("is not aligned for {}", name_of(type)));

  const uint64_t offset = non_negative(given.offset, argument, "offset");
  const uint64_t stride = non_negative(given.stride.value_or(layout.columns), argument, "stride");
  if (stride < layout.columns)
    refuse(argument, fmt::format("has a stride of {}, less than its rows' length of {}", stride, layout.columns));
  const uint64_t batch_stride =
      given.batch_stride ? non_negative(*given.batch_stride, argument, "batch stride") : reach(layout.rows, stride, 0);

  const bool empty = layout.rows == 0 || layout.columns == 0 || batch == 0;
  const uint64_t count = empty ? 0 : reach(batch - 1, batch_stride, reach(layout.rows - 1, stride, layout.columns));
  const uint64_t held = operand.buffer.size_bytes() / element;
  if (offset > held || count > held - offset)
    refuse(argument, fmt::format("holds {} elements, but {} x {} x {} with strides {} and {} needs {} from offset {}",
                                 held, batch, layout.rows, layout.columns, batch_stride, stride, count, offset));
  const AnyBuffer used = operand.buffer.slice_bytes(offset * element, count * element);

  // A stride that is never taken must not spoil the alignment.
  layout.stride = layout.rows > 1 && !empty ? stride : parts(layout.columns, 16) * 16;
  layout.batch_stride = batch > 1 && !empty ? batch_stride : 0;
  layout.alignment = ops::common_power(16, used.alignment(), (layout.stride | layout.batch_stride) * element);
  layout.skew = used.region().address % 16 / element;
  return used;
}

Plan check_sizes(const GemmProblem& problem) {
  Plan plan{.m = extent(problem.m, "m"),
            .n = extent(problem.n, "n"),
            .k = extent(problem.k, "k"),
            .batch = extent(problem.batch, "batch"),
            .alpha = problem.alpha,
            .beta = problem.beta};
  plan.lhs = operand_shape(plan.m, plan.k, !problem.transpose_lhs);
  plan.rhs = operand_shape(plan.n, plan.k, problem.transpose_rhs);
  plan.product = {.rows = plan.m, .columns = plan.n};
  if (problem.bias) plan.bias = {.rows = 1, .columns = plan.n};
  if (problem.residual) plan.residual = plan.product;
  return plan;
}

Job check(const GemmProblem& problem, DType input, DType output, const Operand& lhs, const Operand& rhs,
          const Operand& product) {
  ops::check_enum("gemm", "activation", problem.activation);
  Job job{input, output, check_sizes(problem)};
  job.activation = problem.activation;
  Plan& plan = job.plan;
  job.lhs = place("lhs", lhs, input, problem.lhs, plan.batch, plan.lhs);
  job.rhs = place("rhs", rhs, input, problem.rhs, plan.batch, plan.rhs);
  job.product = place("product", product, output, problem.product, plan.batch, plan.product);
  if (problem.bias) job.bias = place("bias", *problem.bias, output, {}, 1, plan.bias);
  if (problem.residual)
    job.residual = place("residual", *problem.residual, output, problem.residual_layout, plan.batch, plan.residual);
  check_overlaps(job);
  return job;
}

}  // namespace treadle::gemm
