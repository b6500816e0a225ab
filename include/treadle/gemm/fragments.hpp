// Finishing sums that lie in a warp's registers as NVIDIA's tensor cores leave them.
#pragma once

#include <treadle/gemm/bytes.hpp>
#include <treadle/gemm/epilogue.hpp>

namespace treadle::gemm {

/// A strip is 16 x 64 sums: four tiles of `sm80::mma` side by side, of which each lane holds 32 floats.
inline constexpr uint32_t strip_rows = 16, strip_columns = 64, strip_floats = 32;

/// Eight spare floats shift each row by eight banks, so that four rows of pairs cover them all.
inline constexpr uint32_t staging_stride = strip_columns + 8;

/// The workgroup memory that `finish_strips` needs for each warp: half a strip.
inline constexpr uint32_t strip_staging_bytes = strip_rows / 2 * staging_stride * sizeof(float);

/// Finishes the first `count` strips of `sums`, whose corners `strips.at(i, i)` gives. They pass through the warp's
/// `staging` memory half a strip at a time, which turns them into whole rows and keeps the epilogue's code short.
template <size_t Floats>
void finish_strips(const auto& epilogue, const std::array<float, Floats>& sums, uint32_t count, Lattice strips,
                   std::byte* staging) {
  const uint32_t lane = subgroup::lane();
  auto* rows = reinterpret_cast<float*>(staging);
  auto* pairs = reinterpret_cast<vec<float, 2>*>(rows + lane / 4 * staging_stride + lane % 4 * 2);
#pragma nounroll
  for (uint32_t half = 0; half < count * 2; ++half) {
    Position corner = strips.at(half / 2, half / 2);
    corner.row += half % 2 * 8;
    if (!epilogue.product.contains(corner)) continue;
#pragma unroll
    for (uint32_t candidate = 0; candidate < Floats / strip_floats * 2; ++candidate) {
      if (half != candidate) continue;
      const float* first = &sums[candidate / 2 * strip_floats + candidate % 2 * 2];
#pragma unroll
      for (uint32_t j = 0; j < strip_columns / 8; ++j) pairs[j * 4] = {first[j * 4], first[j * 4 + 1]};
      // Being inside the branch, this also keeps LLVM from merging the branches into a choice of registers.
      native::emit<native::Text("bar.warp.sync -1;")>(native::in(candidate));
    }
    epilogue.template finish_staged<strip_rows / 2, strip_columns, sm80::warp_size>(corner, rows, staging_stride, lane);
    subgroup::barrier();
  }
}

}  // namespace treadle::gemm
