// Whether a job on host data is worth a GPU.
#pragma once

#include <cstddef>
#include <cstdint>

namespace treadle::detail {

/// What is known of a job before it runs.
struct JobCost {
  /// On one core; infinite if unknown.
  double core_seconds;
  uint32_t cores;
  /// To a GPU and back.
  size_t moved_bytes;
};

/// The time that a GPU which is already open should save; zero or less if it should save none.
double gpu_saving(const JobCost& job);

/// What starting a GPU's driver and compiling a first kernel cost: about 225 and 200 ms with CUDA on an H100.
inline constexpr double driver_start_seconds = 0.4;

}  // namespace treadle::detail
