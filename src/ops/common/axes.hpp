// The axes that several tensors share, reduced to as few as will do.
#pragma once

#include <array>
#include <cstdlib>
#include <utility>

#include <treadle/ops/walk.hpp>
#include <treadle/tensor.hpp>

namespace treadle::ops {

/// A shape, and the strides and origins of `N` tensors that have it. The last axis is the fastest.
template <size_t N>
struct Axes {
  Dims shape;
  std::array<Dims, N> strides;
  std::array<int64_t, N> origins{};

  /// Those of tensors of one shape: `Axes<2>::of(out, in.broadcast_to(out.shape()))`.
  template <class... Rest>
  static Axes of(const Tensor& first, const Rest&... rest) {
    return {first.shape(), {first.strides(), rest.strides()...}, {first.origin(), rest.origin()...}};
  }

  size_t rank() const { return shape.size(); }

  /// Drops an axis, keeping position zero along it.
  void erase(size_t axis) {
    shape.erase(axis);
    for (Dims& each : strides) each.erase(axis);
  }

  /// Keeps every `step`th position along an axis, from the first.
  void coarsen(size_t axis, int64_t step) {
    shape[axis] = (shape[axis] + step - 1) / step;
    for (Dims& each : strides) each[axis] *= step;
  }

  /// Only the axes from `first` up to `last`.
  Axes part(size_t first, size_t last = max_rank) const {
    Axes result{shape.part(first, last), {}, origins};
    for (size_t i = 0; i < N; ++i) result.strides[i] = strides[i].part(first, last);
    return result;
  }

  /// The same positions in the order that the memory of tensor `leader` has them: its strides are positive, and fall.
  Axes sorted(size_t leader = 0) const {
    Axes result = *this;
    for (size_t axis = 0; axis < rank(); ++axis) {
      for (size_t i = 0; i < N && strides[leader][axis] < 0; ++i) {
        result.origins[i] += (shape[axis] - 1) * strides[i][axis];
        result.strides[i][axis] *= -1;
      }
      for (size_t at = axis; at > 0 && result.strides[leader][at - 1] < result.strides[leader][at]; --at) {
        std::swap(result.shape[at - 1], result.shape[at]);
        for (Dims& each : result.strides) std::swap(each[at - 1], each[at]);
      }
    }
    return result;
  }

  /// The same positions in the same order, without axes of one position, and with neighbours joined where every tensor
  /// steps evenly across both. At least one axis is left.
  Axes merged() const {
    Axes result{.origins = origins};
    for (size_t axis = 0; axis < rank(); ++axis) {
      if (shape[axis] == 1) continue;
      bool joins = result.rank() != 0;
      for (size_t i = 0; i < N && joins; ++i) joins = result.strides[i].back() == strides[i][axis] * shape[axis];
      const int64_t outer = joins ? result.shape.back() : 1;
      if (joins) result.erase(result.rank() - 1);
      result.shape.push_back(outer * shape[axis]);
      for (size_t i = 0; i < N; ++i) result.strides[i].push_back(strides[i][axis]);
    }
    if (result.rank() == 0) {
      result.shape = {1};
      result.strides.fill({1});
    }
    return result;
  }

  /// Calls `visit` with pieces of at most `most` positions that together hold each position once. A cut along the last
  /// axis falls on a multiple of a large power of two, so that it keeps alignment.
  template <class Visit>
  void for_each_piece(int64_t most, const Visit& visit) const {
    if (shape.product() <= most) return visit(*this);
    const size_t axis = std::ranges::max_element(shape) - shape.begin();
    Axes low = *this, high = *this;
    low.shape[axis] = static_cast<int64_t>(std::bit_floor<uint64_t>(shape[axis] - 1));
    high.shape[axis] -= low.shape[axis];
    for (size_t i = 0; i < N; ++i) high.origins[i] += low.shape[axis] * strides[i][axis];
    low.for_each_piece(most, visit);
    high.for_each_piece(most, visit);
  }

  /// The largest power of two that divides tensor `i`'s origin and all of its strides but the last: in elements, how
  /// well its rows are aligned relative to `Tensor::elements`.
  uint64_t row_alignment(size_t i) const {
    uint64_t bits = origins[i] | int64_t{1} << 62;
    for (size_t axis = 0; axis + 1 < rank(); ++axis) bits |= strides[i][axis];
    return bits & -bits;
  }

  /// What a kernel takes. The caller has checked that there are under 2^32 positions.
  Walk<N> walk() const {
    Walk<N> result{.origins = origins, .rank = static_cast<uint32_t>(rank())};
    for (size_t axis = 0; axis < rank(); ++axis) {
      auto& entry = result.axes[rank() - 1 - axis];
      entry.extent = Divider::by(static_cast<uint32_t>(shape[axis]));
      for (size_t i = 0; i < N; ++i) entry.strides[i] = strides[i][axis];
    }
    return result;
  }
};

}  // namespace treadle::ops
