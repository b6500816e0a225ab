// Arithmetic on numbers narrower than their registers, for devices and for the host.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace language {

using NarrowResults = std::array<int64_t, 15>;

/// The first bytes of a word, read from memory at that width.
template <class T>
T start_of(const uint64_t* word) {
  T value;
  std::memcpy(&value, word, sizeof value);
  return value;
}

/// Negations that overflow, shifts to the edge of a word, comparisons at odd widths, and counts of bits.
inline NarrowResults narrow_results(const uint64_t* word) {
  const auto byte = start_of<int8_t>(word);
  const auto half = start_of<int16_t>(word);
  const auto whole = start_of<uint32_t>(word);
  return {static_cast<int8_t>(-byte),
          static_cast<int16_t>(-half),
          static_cast<int16_t>(half < 0 ? -half : half),
          std::max<int8_t>(static_cast<int8_t>(0 - *word), 0),
          static_cast<int8_t>(whole * 255) >> (*word >> 61),
          static_cast<int16_t>(-byte - half),
          int64_t{half} << 31,
          int64_t{static_cast<int32_t>(whole)} * 0x80000000,
          half * 0x8000,
          static_cast<int64_t>(*word << 4) >= 0x8000,
          static_cast<int64_t>(*word << 24) >= 0x1000000,
          static_cast<int32_t>(whole << 12) >= 0x8000,
          std::popcount(static_cast<uint16_t>(std::min<int16_t>(half, 0))),
          std::popcount(start_of<uint8_t>(word)),
          std::popcount(start_of<uint16_t>(word))};
}

}  // namespace language
