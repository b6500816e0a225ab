// Deals the positions of tensors to threads.
#pragma once

#include <treadle/ops/deal.hpp>

#include "ops/common/axes.hpp"
#include "ops/common/call.hpp"

namespace treadle::ops {

/// The most positions that one launch takes: few enough that their threads, and sums of positions, fit 32 bits.
inline constexpr int64_t launch_positions = int64_t{1} << 30;

/// The axis along which a thread's `slots` positions lie: the fastest that leaves neighbouring threads a long run of
/// neighbouring positions, or else the longest.
inline size_t dealt_axis(const Dims& shape, const DeviceInfo& device, uint32_t slots) {
  const bool cpu = device.features.has(Feature::cpu);
  int64_t inner = 1;
  for (size_t axis = shape.size(); axis-- > 0; inner *= shape[axis]) {
    // A CPU's lanes lie along the axis alone. A GPU's also cover those inside it, and 64 fill a cache line of halves.
    if (cpu ? 2 * shape[axis] >= device.limits.subgroup_width : inner * (shape[axis] / slots) >= 64) return axis;
  }
  return std::ranges::max_element(shape) - shape.begin();
}

/// Calls `launch(deal, threads)` for each launch that `axes` take, where a GPU's thread has `slots`.
template <size_t N, class Launch>
void deal(const Axes<N>& axes, const DeviceInfo& device, uint32_t slots, const Launch& launch) {
  const bool cpu = device.features.has(Feature::cpu);
  const int64_t lanes = cpu ? device.limits.subgroup_width : 1, chunk = cpu ? lanes * cpu_hand : 1;
  axes.for_each_piece(launch_positions / lanes, [&](const Axes<N>& piece) {
    const size_t axis = dealt_axis(piece.shape, device, slots);
    Deal<N> result{.axis = static_cast<uint32_t>(axis), .length = static_cast<uint32_t>(piece.shape[axis])};
    Axes<N + 1> starts{piece.shape};
    starts.shape[axis] = static_cast<int64_t>(parts(result.length, cpu ? chunk : slots));
    if (!cpu) result.step = starts.shape[axis];
    for (size_t k = 0; k < N; ++k) {
      result.strides[k] = piece.strides[k][axis] * result.step;
      starts.strides[k] = piece.strides[k];
      starts.strides[k][axis] *= chunk;
      starts.origins[k] = piece.origins[k];
    }
    for (size_t i = 0; i < piece.rank(); ++i) starts.strides[N].push_back(i == axis ? chunk : 0);
    result.walk = starts.merged().walk();
    result.hands = starts.shape.product();
    launch(result, result.hands * lanes);
  });
}

}  // namespace treadle::ops
