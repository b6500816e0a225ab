// What the host tells the kernel that joins rows.
#pragma once

#include <array>
#include <cstdint>

#include <treadle/ops/divider.hpp>

namespace treadle::ops {

/// The parts that one launch joins, and the threads of its groups.
inline constexpr uint32_t joined_parts = 4, join_threads = 128;

/// Dense parts, whose rows go side by side. Everything counts words.
struct Joining {
  uint32_t word_bytes, count;
  /// The length of the parts' rows together, and the distance between the output's.
  Divider width;
  uint32_t pitch;
  /// Where each part's rows end in the output's.
  std::array<uint32_t, joined_parts> ends;
};

}  // namespace treadle::ops
