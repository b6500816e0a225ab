// The tiles of products with quantised weights on Hopper. Fit for both sides.
#pragma once

#include "plans.hpp"

namespace treadle::gemm {

/// Each four lanes of a warpgroup decode one panel. A thread has room for the sums of 128 rows.
inline constexpr uint32_t decoding_tile_n = 128 / 4 * gpu_panel, decoding_max_tile_m = 128;

/// The workgroup memory for 64 steps along K: that of the rows and the codes, and that of the scales.
constexpr uint32_t decoding_stage_bytes(uint32_t tile_m, uint32_t bits) {
  return (tile_m * 16 + decoding_tile_n * bits) * 64 / 8;
}
inline constexpr uint32_t decoding_scales_bytes = decoding_tile_n * 64 / block_weights * 2;

/// Four spare floats shift each row of a tile's sums by four banks.
inline constexpr uint32_t decoding_sums_stride = decoding_tile_n + 4;

}  // namespace treadle::gemm
