// A copy that leaves the caches alone.
#pragma once

#include <cstddef>

namespace treadle::system {

/// As `memcpy`, without reading the destination first or keeping it in a cache. That saves a third of the traffic to
/// memory, and a device reads the result from there twice as fast as from a core's cache.
void stream_copy(std::byte* destination, const std::byte* source, size_t bytes);

}  // namespace treadle::system
