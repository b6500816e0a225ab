// How a transform becomes passes over memory, and a pass becomes stages. These depend only on their arguments.
#pragma once

#include <span>
#include <vector>

#include <treadle/commands.hpp>
#include <treadle/device_info.hpp>

#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

/// The prime factors of `length` up to `largest_prime`, the largest first. Leaves the rest in `length`.
std::vector<uint32_t> take_primes(uint32_t& length);

/// The lengths, each at most `most`, of the fewest passes that make up the product of `primes`, of which none is more.
std::vector<uint32_t> pass_lengths(std::span<const uint32_t> primes, uint32_t most);

/// The longest line that one pass takes on `device`, where its points are adjacent in memory or else `strided`.
uint32_t longest_line(const DeviceInfo& device, bool strided);

/// A pass, before it is shared out.
struct PassShape {
  uint32_t length;
  /// The lines along three axes, the nearest in memory first. Those along the second are the cuts of a long line.
  std::array<uint32_t, 3> extents;
  Side in, out;
  /// The order of the roots that twist the results.
  uint32_t twist = 1;
  bool convolves = false;
};

/// A plan, and its launch.
struct Pass {
  Plan plan;
  Grid grid;
};

/// Cuts a pass into stages, and deals its lines to workgroups.
Pass plan_pass(const DeviceInfo& device, PassShape shape);

}  // namespace treadle::ops::fft
