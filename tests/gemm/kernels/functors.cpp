// Epilogues as users write them.
#include <algorithm>

#include <treadle/gemm/kernel.hpp>

/// Scales each row, marks each element with its position, and clamps.
struct RowScale {
  std::span<const float> scales;
  float limit;
  float operator()(float value, treadle::gemm::Position at) const {
    return std::min(value * scales[at.row] + 0.5F * at.batch - 0.01F * at.column, limit);
  }
};
TREADLE_GEMM(row_scale_gemm, RowScale, treadle::f16);

/// Squares each element, and counts its calls.
struct CountedSquare {
  std::span<uint32_t> calls;
  float operator()(float value) const {
    std::atomic_ref(calls[0]).fetch_add(1, std::memory_order_relaxed);
    return value * value;
  }
};
TREADLE_GEMM(counted_square_gemm, CountedSquare, float);
