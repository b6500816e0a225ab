#include "orchestrate/placement.hpp"

#include <cmath>

namespace treadle::detail {

double gpu_saving(const JobCost& job) {
  // A modest GPU, such as an integrated one of 2 TFLOP/s beside cores of 60 GFLOP/s, does the work of 32 cores.
  constexpr double gpu_in_cores = 32;
  // PCIe 3 with a copy through staging memory, and a few submissions with one wait.
  constexpr double bus_bytes_per_second = 8e9, round_trip_seconds = 100e-6;
  if (std::isinf(job.core_seconds)) return 0;
  return job.core_seconds / job.cores - job.core_seconds / gpu_in_cores -
         static_cast<double>(job.moved_bytes) / bus_bytes_per_second - round_trip_seconds;
}

}  // namespace treadle::detail
