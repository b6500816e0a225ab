// What the host tells the kernels of a prefix sum.
#pragma once

#include <cstddef>
#include <cstdint>

#include <treadle/ops/divider.hpp>

namespace treadle::ops::scan {

/// The threads of a workgroup: the most that every device has.
inline constexpr uint32_t threads = 256;

/// The vectors of 16 bytes that a GPU's thread holds: 32 registers of sums, so that four groups share a multiprocessor.
constexpr uint32_t vectors_held(size_t element_bytes) { return element_bytes == 2 ? 4 : 8; }

/// The 64-bit words of a chained tile's status.
inline constexpr uint32_t status_words = 2;

/// How a tile learns the sum of the tiles before it.
enum class Step : uint32_t {
  /// It is a whole line.
  alone,
  /// It does not: it only writes its own total, in the place of its carry.
  totals,
  /// From the carries, which are the exclusive sums of those totals.
  carried,
  /// By adding up those totals itself.
  summed,
  /// From the statuses that they publish while they run.
  chained,
};

/// Lines of one length, each cut into tiles. Tiles are numbered in the order of the sum.
struct Plan {
  /// The number of rows, where lines are rows.
  uint32_t count;
  uint32_t length, tile;
  Divider tiles;
  /// The distance between a line's elements.
  Divider inner;
  /// A row's tile takes `1 << slot_bits` of a group's vectors, so short rows share a group.
  uint32_t slot_bits;
  Step step;
  /// How many groups further on a group prefetches; zero for none.
  uint32_t ahead;
  bool exclusive, reverse, aligned;
};

}  // namespace treadle::ops::scan
