// How a transform becomes passes over memory, and a pass becomes stages. These depend only on their arguments.
#pragma once

#include <vector>

#include <treadle/device_info.hpp>

#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

/// The lengths, each at most `most`, of the fewest passes that make up `length`. None if it has a prime factor with no
/// butterfly.
std::vector<uint32_t> pass_lengths(uint32_t length, uint32_t most);

/// The longest line that one pass takes on `device`, where its points are adjacent in memory or else `strided`.
uint32_t longest_line(const DeviceInfo& device, bool strided);

/// The lines of a pass along three axes, the nearest in memory first.
using Extents = std::array<uint32_t, 3>;

/// A plan, and the size of its launch.
struct Pass {
  Plan plan;
  uint64_t groups;
  size_t shared_bytes;
};

/// The pass from `in` to `out`. Lines are twisted along the second axis by roots of order `twist`.
Pass plan_pass(const DeviceInfo& device, uint32_t length, Extents extents, Side in, Side out, uint32_t twist);

}  // namespace treadle::ops::fft
