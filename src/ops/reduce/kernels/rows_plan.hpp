// What the host tells the norm of whole rows. Fit for both sides.
#pragma once

#include <cstdint>

namespace treadle::reduce {

/// Four subgroups of 32, one for each of a multiprocessor's schedulers, hold up to 64 floats in each thread.
inline constexpr uint32_t row_threads = 128, most_row_reads = 8;

/// Rows of whole, aligned vectors.
struct RowsPlan {
  /// From one row of the input to the next. The other tensors are dense.
  uint64_t stride;
  uint32_t length;
  /// Nonzero if the mean is taken off.
  uint32_t centers;
  /// One over the length.
  float each, epsilon;
};

}  // namespace treadle::reduce
