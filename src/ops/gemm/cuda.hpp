// The host's part of the variants for NVIDIA's tensor cores.
#pragma once

#include "ops/gemm/job.hpp"

namespace treadle::gemm {

/// The workgroup memory of one stage: 64 steps along K of 16-bit operands.
constexpr uint32_t stage_bytes(uint32_t tile_m, uint32_t tile_n) { return (tile_m + tile_n) * 64 * 2; }

/// All the workgroup memory of an `mma.sync` kernel.
constexpr uint32_t mma_sync_shared_bytes(uint32_t tile_m, uint32_t tile_n) {
  return mma_sync_stages * stage_bytes(tile_m, tile_n);
}

/// Describes matrices of 16-bit elements, to be copied `box_rows` x `box_columns` at a time.
TensorMap map_of(const AnyBuffer& buffer, DType type, const Layout& layout, uint32_t batch, uint32_t box_rows,
                 uint32_t box_columns);

/// Describes an operand of a job, to be copied 64 steps along K of `box_extent` rows or columns at a time.
TensorMap operand_map(const AnyBuffer& buffer, const Job& job, const Layout& layout, uint32_t box_extent);

/// Whether the copy engine can read these windows.
bool suits_copy_engine(const Windows& windows);

/// Describes a job's windows, to be copied 64 channels of `box_rows` windows at a time.
TensorMap map_of_windows(const Job& job, uint32_t box_rows);

/// The `Variant::prepare` of the `mma.sync` kernels.
Grid prepare_mma_sync(Commands& commands, Job& job);

/// The `Variant::prepare` of the `wgmma` kernel.
Grid prepare_wgmma(Commands& commands, Job& job);

/// How long the `wgmma` kernel takes over `tiles`, in units of the time for one.
double wgmma_waves(uint64_t tiles, const Limits& limits, uint32_t tile_m, uint32_t tile_n);

}  // namespace treadle::gemm
