#include "ops/conv/winograd.hpp"

#include <limits>

#include "conv_winograd.treadle.hpp"
#include "ops/conv/kernels/winograd_plan.hpp"
#include "ops/gemm/launch.hpp"

namespace treadle::conv {
namespace {

using ops::parts;

uint64_t tiles_along(const gemm::WindowAxis& axis) { return parts(axis.outputs.divisor, winograd_side); }

/// The time of a task for each input channel, in multiplications. Transforming a tile's inputs costs as much as
/// multiplying them by eight columns, and transforming a column's weights as much as multiplying it by three tiles.
uint64_t task_cost(uint64_t tiles, uint64_t width) {
  const uint64_t rows = winograd_rows(tiles);
  return 36 * (rows * width + 8 * rows + 3 * width);
}

}  // namespace

bool suits_winograd(const gemm::Job& job) {
  const gemm::Windows& windows = job.plan.windows;
  const auto fits = [](const gemm::WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  // With fewer channels the transforms cost what the products save.
  if (job.input != DType::f32 || !fits(windows.y) || !fits(windows.x) || windows.depth.divisor < 16) return false;
  const uint64_t pixels = uint64_t{windows.y.outputs.divisor} * windows.x.outputs.divisor;
  return task_cost(tiles_along(windows.y) * tiles_along(windows.x), gemm::cpu_panel) < 9 * pixels * gemm::cpu_panel;
}

void launch_winograd(const ops::Call& call, const gemm::Job& job) {
  const gemm::Plan& product = job.plan;
  const gemm::Windows& windows = product.windows;
  WinogradPlan plan{{gemm::results_of(job), product.lhs.stride, product.lhs.batch_stride, product.k, windows}};
  plan.tiles_down = tiles_along(windows.y), plan.tiles_across = tiles_along(windows.x);
  plan.tiles = product.m / windows.y.outputs.divisor / windows.x.outputs.divisor * plan.tiles_down * plan.tiles_across;
  // The cut with which the busiest core ends soonest.
  const uint64_t cores = call.device().limits.compute_units, fewest = parts(plan.tiles, winograd_tiles);
  uint64_t least = std::numeric_limits<uint64_t>::max();
  for (uint32_t width : {gemm::cpu_panel, gemm::cpu_panel / 2})
    for (uint64_t runs = fewest; runs <= std::min<uint64_t>(fewest + cores, plan.tiles); ++runs) {
      const uint64_t cost = parts(runs * parts(product.n, width) * product.batch, cores) *
                            task_cost(parts(plan.tiles, runs), std::min(width, product.n));
      if (cost < least) least = cost, plan.runs = runs, plan.width = width;
    }
  call.commands().dispatch(AnyKernel(kernels::treadle::conv::treadle_conv_winograd),
                           {plan.runs * parts(product.n, plan.width), product.batch}, plan, job.lhs, job.rhs,
                           job.product, job.bias, job.residual);
}

}  // namespace treadle::conv
