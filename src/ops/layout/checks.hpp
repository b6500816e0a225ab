// What several of `Layout`'s operations check.
#pragma once

#include "ops/common/call.hpp"

namespace treadle::ops {

/// `count` different axes of `rank`, counted from the first: those `given`, or else the ones from `first` on.
inline Dims distinct_axes(const Call& call, const Dims& given, size_t count, int64_t first, size_t rank) {
  call.require(given.empty() || given.size() == count, "axes", "name {}, but must name {}", given.size(), count);
  Dims axes;
  for (size_t i = 0; i < count; ++i) {
    const auto axis =
        static_cast<int64_t>(call.axis("axes", given.empty() ? first + static_cast<int64_t>(i) : given[i], rank));
    call.require(std::ranges::count(axes, axis) == 0, "axes", "name axis {} twice", axis);
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace treadle::ops
