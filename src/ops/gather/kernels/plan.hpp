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

}  // namespace treadle::gathering
