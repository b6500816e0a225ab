// Times calls on host data, which may take a microsecond or a second.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "intensity.hpp"
#include "measure.hpp"

namespace treadle::bench {

/// The median time of each of `calls`, which take turns. A turn starts with calls that are not timed, since a device
/// or a thread that has been idle is slow at first. One that takes three times as long as the best gets only two.
inline std::vector<double> side_by_side(const std::vector<Batch>& calls, size_t turns = 11) {
  constexpr double turn_us = 500, long_us = 5000;
  std::vector<std::vector<double>> times(calls.size());
  std::vector<double> medians(calls.size());
  for (size_t turn = 0; turn < turns; ++turn)
    for (size_t step = 0; step < calls.size(); ++step) {
      const size_t which = turn % 2 == 0 ? step : calls.size() - 1 - step;
      if (turn >= 2 && std::ranges::min(times[which]) > 3 * std::ranges::min(medians)) continue;
      double warm = turn == 0 || medians[which] < long_us ? 0 : turn_us;
      while (warm < turn_us) warm += medians[which] = microseconds(calls[which]);
      const auto count = static_cast<size_t>(turn_us / medians[which]) + 1;
      const double us = microseconds([&] {
        for (size_t call = 0; call < count; ++call) calls[which]();
      });
      times[which].push_back(us / static_cast<double>(count));
      medians[which] = median(times[which]);
    }
  return medians;
}

/// `count` numbers from -1 to 1, in no order.
inline std::vector<float> scattered(size_t count) {
  std::vector<float> values(count);
  for (uint32_t i = 0; i < count; ++i) values[i] = static_cast<float>(static_cast<int32_t>(i * 2654435761U)) * 0x1p-31F;
  return values;
}

/// Poisons some of `out`, makes the call, and compares those elements with `function`'s.
inline Timing checked(std::string name, const Batch& call, float (*function)(intensity::Input, uint32_t),
                      intensity::Input in, std::span<float> out) {
  const size_t step = out.size() / 256 + 1;
  for (size_t i = 0; i < out.size(); i += step) out[out.size() - 1 - i] = NAN;
  call();
  double worst = 0, largest = 0;
  for (size_t i = 0; i < out.size(); i += step) {
    const size_t at = out.size() - 1 - i;
    const double right = function(in, at);
    worst = std::isnan(out[at]) ? INFINITY : std::max(worst, std::abs(out[at] - right));
    largest = std::max(largest, std::abs(right));
  }
  return {.name = std::move(name), .error = worst / largest, .right = worst <= 1e-5 * largest};
}

}  // namespace treadle::bench
