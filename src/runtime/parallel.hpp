// Work spread over the host's cores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace treadle::detail {

/// Calls `body(first, last)` on all cores, for pieces of `[0, count)` that are split no further than `grain`. The
/// body may have loops of its own.
void parallel_for(uint64_t count, uint64_t grain, const std::function<void(uint64_t, uint64_t)>& body);

/// Calls `body`, and keeps the other cores at hand from each of its loops to the next.
void with_team(const std::function<void()>& body);

/// Whether work that takes one core this long is worth a `parallel_for`. In a team, short pieces add up.
bool pays_to_share(double seconds);

/// As `memcpy`, on all cores when that pays.
void parallel_copy(std::byte* destination, const std::byte* source, size_t bytes);

/// The same to or from the memory that a transfer goes through, which is not worth keeping in a cache if it is large.
void staging_copy(std::byte* destination, const std::byte* source, size_t bytes);

/// Repeats `word` over `bytes`, a multiple of four, on all cores when that pays.
void parallel_fill(std::byte* destination, uint32_t word, size_t bytes);

}  // namespace treadle::detail
