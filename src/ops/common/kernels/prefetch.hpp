// Keeps memory busy while a group computes, by asking for what a later group will read.
#pragma once

#include <algorithm>
#include <span>

#include <treadle/kernel.hpp>
#include <treadle/kernel/native.hpp>

namespace treadle::ops {

/// Starts bringing about `count` elements from `first` into the second-level cache, as far as `tensor` has them. Every
/// thread of a group calls this.
template <class T>
void prefetch(std::span<const T> tensor, uint64_t first, uint32_t count) {
  if (!target::has(Feature::sm_90a) || local_id().x != 0 || first >= tensor.size()) return;
  const uint32_t bytes = std::min<uint64_t>(count, tensor.size() - first) * sizeof(T) / 16 * 16;
  if (bytes != 0)
    native::emit<"{ .reg .b64 start; and.b64 start, $0, -16; cp.async.bulk.prefetch.L2.global [start], $1; }">(
        native::in(tensor.data() + first), native::in(bytes));
}

}  // namespace treadle::ops
