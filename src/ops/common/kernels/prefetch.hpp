// Keeps memory busy while a group computes, by asking for what a later group will read.
#pragma once

#include <algorithm>
#include <span>

#include <treadle/kernel.hpp>
#include <treadle/kernel/native.hpp>

namespace treadle::ops {

/// Starts bringing `count` elements from `first` into the second-level cache, as far as `tensor` has them. Every thread
/// of a group calls this. The tensor starts on a multiple of 16 bytes.
template <class T>
void prefetch(std::span<const T> tensor, uint64_t first, uint32_t count) {
  if (!target::has(Feature::sm_90a) || local_id().x != 0 || first >= tensor.size()) return;
  first -= first % (16 / sizeof(T));
  const uint32_t bytes = std::min<uint64_t>(count, tensor.size() - first) * sizeof(T) / 16 * 16;
  if (bytes != 0)
    native::emit<"cp.async.bulk.prefetch.L2.global [$0], $1;">(native::in(tensor.data() + first), native::in(bytes));
}

}  // namespace treadle::ops
