#include "ops/gemm/cuda.hpp"

#include <algorithm>
#include <utility>

#include "ops/gemm/repack.hpp"
#include "ops/gemm/variants.hpp"
#include "runtime/tensor_map.hpp"

namespace treadle::gemm {

TensorMap map_of(const AnyBuffer& buffer, DType type, const Layout& layout, uint32_t batch, uint32_t box_rows,
                 uint32_t box_columns) {
  const bool single = layout.batch_stride == 0;
  const uint64_t extents[] = {layout.columns, layout.rows, single ? 1 : batch};
  const uint64_t strides[] = {layout.stride * 2, (single ? layout.stride : layout.batch_stride) * 2};
  const uint32_t box[] = {box_columns, box_rows, 1};
  // Fetching a second cache line ahead pays only where a box's row lies in one.
  const uint32_t promotion = strides[0] % 128 == 0 ? 256 : 128;
  return {detail::encode_tensor_map(buffer, {type, extents, strides, box, box_columns * 2, promotion})};
}

TensorMap operand_map(const AnyBuffer& buffer, const Job& job, const Layout& layout, uint32_t box_extent) {
  return layout.k_major ? map_of(buffer, job.input, layout, job.plan.batch, box_extent, 64)
                        : map_of(buffer, job.input, layout, job.plan.batch, 64, box_extent);
}

namespace {

/// Where the first window's corner lies, and how far past the last input the last one's does.
int64_t lower_bound(const WindowAxis& axis) { return -int64_t{axis.before}; }
int64_t upper_bound(const WindowAxis& axis) {
  return lower_bound(axis) + int64_t{axis.outputs.divisor - 1} * axis.stride - (int64_t{axis.inputs} - 1);
}

/// One for each multiprocessor, in pairs.
uint32_t wgmma_groups(uint64_t tiles, const Limits& limits) {
  return 2 * std::max<uint64_t>(std::min<uint64_t>(limits.compute_units / 2, parts(tiles, 2)), 1);
}

/// How finely to cut the tiles of a last wave that would leave most groups idle. Under 64 x 128 they get no quicker.
uint32_t tail_parts(uint64_t tiles, uint32_t groups, uint32_t tile_m, uint32_t tile_n) {
  const uint64_t tail = tiles % groups;
  if (tile_m != 128 || tail * 2 > groups) return 1;
  return tile_n == 256 && tail * 4 <= groups ? 4 : 2;
}

}  // namespace

bool suits_copy_engine(const Windows& windows) {
  // A map has a byte for each bound and three bits for a stride, and a copy has a byte for each coordinate of its tap.
  const auto suits = [](const WindowAxis& axis) {
    return std::in_range<int8_t>(lower_bound(axis)) && std::in_range<int8_t>(upper_bound(axis)) && axis.stride <= 8 &&
           axis.inputs != 0 && (axis.taps - 1) * axis.dilation <= UINT8_MAX;
  };
  return windows.depth.divisor % 64 == 0 && suits(windows.y) && suits(windows.x);
}

TensorMap map_of_windows(const Job& job, uint32_t box_rows) {
  const Layout& layout = job.plan.lhs;
  const WindowAxis &y = job.plan.windows.y, &x = job.plan.windows.x;
  const uint64_t extents[] = {layout.columns + (job.plan.batch - 1) * layout.batch_stride, x.inputs, y.inputs,
                              layout.rows / x.inputs / y.inputs};
  const uint64_t strides[] = {layout.stride * 2, layout.stride * 2 * x.inputs, layout.stride * 2 * x.inputs * y.inputs};
  const uint32_t box[] = {64, box_rows}, steps[] = {x.stride, y.stride};
  const int lower[] = {static_cast<int>(lower_bound(x)), static_cast<int>(lower_bound(y))};
  const int upper[] = {static_cast<int>(upper_bound(x)), static_cast<int>(upper_bound(y))};
  return {detail::encode_tensor_map(job.lhs, {job.input, extents, strides, box, 128, 128, lower, upper, steps})};
}

double wgmma_waves(uint64_t tiles, const Limits& limits, uint32_t tile_m, uint32_t tile_n) {
  const uint32_t groups = wgmma_groups(tiles, limits), cut = tail_parts(tiles, groups, tile_m, tile_n);
  const uint64_t whole = tiles / groups;
  // Each halving costs about a tenth of a tile's throughput.
  return static_cast<double>(whole) + (tiles % groups == 0 ? 0 : cut == 4 ? 0.31 : cut == 2 ? 0.55 : 1);
}

Grid prepare_mma_sync(Commands& commands, Job& job) {
  repack(commands, job);
  return group_per_tile(commands, job).with_shared(mma_sync_shared_bytes(job.plan.tile_m, job.plan.tile_n));
}

Grid prepare_wgmma(Commands& commands, Job& job) {
  repack(commands, job);
  Plan& plan = job.plan;
  // The copy engine takes as long over rows of zeros as over real ones, so a short operand gets a short box.
  plan.lhs_box = plan.lhs.k_major ? std::min<uint32_t>(64, parts(plan.m, 8) * 8) : 64;
  plan.rhs_box = std::min(64U, plan.tile_n);
  if (plan.k != 0) {
    plan.lhs_map =
        plan.windows.present() ? map_of_windows(job, plan.lhs_box) : operand_map(job.lhs, job, plan.lhs, plan.lhs_box);
    plan.rhs_map = operand_map(job.rhs, job, plan.rhs, plan.rhs_box);
  }
  plan.product_mapped = size_of(job.output) == 2 && plan.product.alignment == 16 && plan.tile_n % 64 == 0;
  if (plan.product_mapped) plan.product_map = map_of(job.product, job.output, plan.product, plan.batch, 16, 64);

  // Besides its stages the kernel has room to align them, staging for eight warps, and two barriers for each stage.
  const Limits limits = commands.device().limits();
  const uint32_t fixed = 1024 + 8 * wgmma_staging_bytes, each = stage_bytes(plan.tile_m, plan.tile_n) + 16;
  plan.stages = (limits.shared_bytes - fixed) / each;
  // With an even number of tiles in each column, those of a pair of groups always lie one above the other. Rows that
  // split the L2 cache's sectors of 32 bytes are so slow to fetch that sharing them is worth a row of empty tiles.
  const bool shares = plan.tile_m == 128 && plan.tile_n >= 128;
  if (shares && plan.rhs.stride % 16 != 0 && plan.tiles_m > 4) plan.tiles_m += plan.tiles_m % 2;
  plan.sharers = shares && plan.tiles_m % 2 == 0 ? 2 : 1;
  const uint64_t tiles = uint64_t{plan.tiles_m} * plan.tiles_n * plan.batch;
  const uint32_t groups = wgmma_groups(tiles, limits);
  plan.tail_parts = tail_parts(tiles, groups, plan.tile_m, plan.tile_n);
  plan.whole_tiles = tiles / groups * groups;
  return Grid(groups).with_shared(fixed + plan.stages * each);
}

}  // namespace treadle::gemm
