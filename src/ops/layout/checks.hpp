// What several of `Layout`'s operations check.
#pragma once

#include "ops/common/call.hpp"

namespace treadle::ops {

/// `count` different axes of `rank`, counted from the first: those `given`, or else the ones from `first` on.
inline Dims listed_axes(const Call& call, const Dims& given, size_t count, int64_t first, size_t rank) {
  call.require(given.empty() || given.size() == count, "axes", "name {}, but must name {}", given.size(), count);
  Dims axes = given;
  while (axes.size() < count) axes.push_back(first++);
  return call.distinct_axes(axes, rank);
}

}  // namespace treadle::ops
