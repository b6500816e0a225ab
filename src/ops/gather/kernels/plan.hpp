// What the host tells the kernels that gather and scatter.
//
// Each walks three tensors: the list, which a gather writes and a scatter reads; the data, with no stride along the
// axes that indices choose on; and the indices, which are dense.
#pragma once

#include <treadle/ops/deal.hpp>

namespace treadle::gathering {

/// How indices become an offset in the data.
struct Lookup {
  /// One axis of the data that an index chooses on.
  struct Axis {
    int64_t stride = 0;
    uint32_t extent = 0;
  };
  /// How many indices make one offset, and whether each has 64 bits.
  uint32_t depth = 0, wide = 0;
  std::array<Axis, 8> axes{};
};

/// A scatter that combines. A thread takes one position of `threads`, and then each of `turns` in order.
struct Combination {
  ops::Walk<3> threads, turns;
  uint32_t turn_count = 1;
  /// A `ScatterReduction`.
  uint32_t reduction = 0;
};

/// Updates that are contiguous rows, each with its own indices.
struct Rows {
  int64_t count, length;
  /// Where the first row lies, and the distance to the next: in the updates, the data and the indices.
  std::array<int64_t, 3> origins, strides;
  uint32_t reduction;
};

/// The elements of a row that one core combines at a time: enough to stream, and few enough to share a long one.
inline constexpr uint32_t row_stretch = 1 << 14;

}  // namespace treadle::gathering
