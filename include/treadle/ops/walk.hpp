// From a position's number to where it lies in each of several tensors.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <treadle/ops/divider.hpp>

namespace treadle::ops {

/// Up to eight axes that `N` tensors share, with under 2^32 positions in all. The host makes one with `Axes::walk`.
template <size_t N>
struct Walk {
  /// One axis, and each tensor's stride along it.
  struct Axis {
    Divider extent;
    std::array<int64_t, N> strides{};
  };

  /// The fastest comes first. Those past `rank` have one position and no stride.
  std::array<Axis, 8> axes{};
  std::array<int64_t, N> origins{};
  uint32_t rank = 0;

  /// The offset in each tensor, in elements, of position number `index`. It takes one division fewer than `rank`.
  std::array<int64_t, N> offsets(uint32_t index) const {
    std::array<int64_t, N> result = origins;
    const auto advance = [&](const Axis& axis, uint32_t steps) {
#ifdef TREADLE_COMPILER
#pragma unroll
#endif
      for (size_t i = 0; i < N; ++i) result[i] += steps * axis.strides[i];
    };
    uint32_t axis = 0;
#ifdef TREADLE_COMPILER
#pragma nounroll
#endif
    for (; axis + 1 < rank; ++axis) {
      const Division parts = axes[axis].extent.divide(index);
      advance(axes[axis], parts.remainder);
      index = parts.quotient;
    }
    advance(axes[axis], index);
    return result;
  }
};

}  // namespace treadle::ops
