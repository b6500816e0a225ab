// NumPy's rule for the shapes that tensors repeat to.
#pragma once

#include "ops/common/call.hpp"

namespace treadle::ops {

/// `numbers` with ones before them, up to `rank`.
inline Dims led_by_ones(Dims numbers, size_t rank) {
  while (numbers.size() < rank) numbers.insert(0, 1);
  return numbers;
}

/// Whether a tensor of `shape` repeats to `whole`.
inline bool broadcasts_to(const Dims& shape, const Dims& whole) {
  return shape.size() <= whole.size() &&
         std::ranges::equal(shape, whole.part(whole.size() - shape.size()),
                            [](int64_t own, int64_t wanted) { return own == wanted || own == 1; });
}

/// Throws `ShapeError` for `argument`, which has `shape`, unless that repeats to `whole`.
inline void check_broadcast(const Call& call, const char* argument, const Dims& shape, const Dims& whole) {
  if (!broadcasts_to(shape, whole))
    call.require(false, argument, "has shape {}, which does not broadcast to {}", shape.text(), whole.text());
}

/// `tensor` repeated to `whole`, after that check.
inline Tensor broadcast(const Call& call, const char* argument, const Tensor& tensor, const Dims& whole) {
  check_broadcast(call, argument, tensor.shape(), whole);
  return tensor.broadcast_to(whole);
}

/// The shape that both repeat to. Throws `ShapeError` for `argument`, whose axes are `own`, if there is none.
inline Dims broadcast_shape(const Call& call, const char* argument, const Dims& others, const Dims& own) {
  const bool longer = own.size() > others.size();
  Dims whole = longer ? own : others;
  const Dims& shorter = longer ? others : own;
  for (size_t i = 0, axis = whole.size() - shorter.size(); i < shorter.size(); ++i, ++axis)
    if (whole[axis] == 1) whole[axis] = shorter[i];
  if (!broadcasts_to(shorter, whole))
    call.require(false, argument, "has axes {}, which do not broadcast with {}", own.text(), others.text());
  return whole;
}

}  // namespace treadle::ops
