// How far ahead of itself a group prefetches.
#pragma once

#include "ops/common/call.hpp"

namespace treadle::ops {

/// The distance in groups, each of which reads `bytes`; zero for none. It covers what memory needs in flight, 24 KB
/// for each multiprocessor. From four times that, lines leave the cache before they are used.
inline uint32_t groups_ahead(const DeviceInfo& device, uint64_t bytes) {
  constexpr uint64_t longest = 64 << 10, in_flight = 24 << 10;
  return bytes == 0 || bytes > longest ? 0 : parts(in_flight * device.limits.compute_units, bytes);
}

}  // namespace treadle::ops
