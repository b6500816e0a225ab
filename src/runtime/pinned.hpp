// Which of the user's memory came from a `PinnedMemory`.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "runtime/recording.hpp"

namespace treadle::detail {

/// `host` as a place that `queue` can copy to or from, if it is one.
std::optional<Place> find_pinned(const Queue& queue, std::span<const std::byte> host);

}  // namespace treadle::detail
