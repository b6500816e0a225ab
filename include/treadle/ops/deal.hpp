// How the positions of several tensors are dealt to threads that work on each position by itself.
#pragma once

#include <treadle/ops/walk.hpp>

namespace treadle::ops {

/// The workgroup of a kernel that takes a `Deal`: four subgroups of a GPU, which leaves few threads idle at the end.
inline constexpr uint32_t deal_group = 128;

/// The most positions that a thread holds on the CPU. With 16 lanes, an operand's floats then fill 2 KB: enough to hide
/// the cost of finding them, while several operands stay in the first cache.
inline constexpr uint32_t cpu_hand = 32;

/// Each thread holds a few positions along one axis, spaced so that neighbouring threads touch neighbouring elements.
/// The host makes one with `deal`, and a kernel reads it through a `Hand`.
template <size_t N>
struct Deal {
  /// Gives the first position of each thread, or on the CPU of each subgroup: its offsets, then its place on the axis.
  Walk<N + 1> walk;
  /// How many of those there are; which axis it is, and its extent.
  uint32_t hands = 0, axis = 0, length = 0;
  /// The distance from a thread's position to its next, or on the CPU from a lane's: along the axis, and in memory.
  uint32_t step = 1;
  std::array<int64_t, N> strides{};
};

}  // namespace treadle::ops
