#include <treadle/softmax.hpp>

#include <bit>
#include <numeric>

#include "ops/common/types.hpp"
#include "ops/reduce/kernels/softmax_plan.hpp"
#include "ops/reduce/lines.hpp"
#include "softmax_lines.treadle.hpp"

namespace treadle {
namespace {

/// Records a softmax of contiguous rows of `length` with the kernel that holds whole rows, if that suits. The order of
/// its sums depends on where a row lies.
bool record_rows(const ops::Call& call, const Tensor& x, uint64_t length, const Tensor& out, bool logarithm) {
  using reduce::group_threads, reduce::row_holdings;
  const uint64_t count = x.size() / length, width = 16 / size_of(x.type());
  const uint64_t span = length + width - std::gcd(length, width);
  if (!call.device().features.has(Feature::vulkan) || call.deterministic() || !x.is_dense() ||
      x.elements().alignment() < 16 || span > group_threads * row_holdings.back() || count > INT32_MAX)
    return false;
  // The kernel for every layout has the speed of memory on whole vectors of f32.
  if (x.type() == DType::f32 && span == length) return false;
  const size_t index = span > group_threads * row_holdings.front();
  const uint64_t team = std::bit_ceil(ops::parts(span, row_holdings[index]));
  const reduce::Lines lines{.count = static_cast<uint32_t>(count),
                            .length = static_cast<uint32_t>(length),
                            .team_bits = static_cast<uint32_t>(std::countr_zero(team)),
                            .per_group = static_cast<uint32_t>(group_threads / team)};
  const AnyKernel kernel =
      ops::float_kernel(x.type(), kernels::treadle_softmax_rows_f32[index], kernels::treadle_softmax_rows_f16[index],
                        kernels::treadle_softmax_rows_bf16[index]);
  const auto write = [&](const Tensor& target) {
    call.commands().dispatch(kernel, ops::parts(count, lines.per_group), lines, logarithm, x.elements(),
                             target.elements());
  };
  call.write_dense(out, {x}, write, ops::Call::InPlace::if_same_view, 16);
  return true;
}

Tensor record(const Softmax& family, Commands& commands, const SoftmaxOptions& options, const Tensor& x,
              const Tensor& out, bool logarithm) {
  const ops::Call call(logarithm ? "log_softmax" : "softmax", family, commands);
  call.input("x", x, ops::float_types);
  const size_t axis = call.axis("axis", options.axis, x.rank());
  if (!options.variant.empty()) call.check_variant(options.variant, family.variants());
  Tensor result = call.output("out", out, x.type(), x.shape());
  if (result.size() == 0) return result;
  const bool in_rows = options.variant.empty() && x.shape().part(axis + 1).product() == 1;
  if (in_rows && record_rows(call, x, x.shape()[axis], result, logarithm)) return result;

  const reduce::LineLaunch launch(call, x, axis, axis + 1, reduce::Work::transform, options.variant);
  const auto write = [&](const Tensor& target) {
    launch.record_transform(kernels::treadle_softmax_f32, kernels::treadle_softmax_f16, kernels::treadle_softmax_bf16,
                            logarithm, launch.x().elements(), target.elements());
  };
  return call.write_dense(result, {x}, write, ops::Call::InPlace::if_same_view, launch.alignment());
}

}  // namespace

Tensor Softmax::softmax(Commands& commands, const SoftmaxOptions& options, const Tensor& x, const Tensor& out) const {
  return record(*this, commands, options, x, out, false);
}

Tensor Softmax::log_softmax(Commands& commands, const SoftmaxOptions& options, const Tensor& x,
                            const Tensor& out) const {
  return record(*this, commands, options, x, out, true);
}

std::vector<std::string> Softmax::variants() const {
  return reduce::variants_for(device().info(), reduce::Work::transform);
}

}  // namespace treadle
