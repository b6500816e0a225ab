// What the host tells the kernel that pads.
#pragma once

#include <treadle/ops/deal.hpp>

namespace treadle::padding {

/// The words that a GPU's thread writes, which share the work of finding their row.
inline constexpr uint32_t slots = 8;

/// The values are those of `PadMode`.
enum class Border : uint8_t { constant, reflect, edge, wrap };

/// One axis. Its offsets count words.
struct Axis {
  /// The output's extent, and the distance after which a reflection or a wrap repeats.
  ops::Divider extent, period;
  /// The input's stride and extent, and where in the output it starts.
  int64_t stride = 0;
  uint32_t size = 0, before = 0;
  /// Where in the period the output starts.
  uint32_t phase = 0;
};

struct Plan {
  /// Over the output, which is dense.
  ops::Deal<1> deal;
  /// The slowest comes first.
  std::array<Axis, 8> axes{};
  int64_t origin = 0;
  /// A word's worth of the constant: its low half, and its high half, repeated.
  std::array<uint32_t, 2> value{};
  uint32_t rank = 0, bytes = 0;
  Border border = Border::constant;
};

}  // namespace treadle::padding
