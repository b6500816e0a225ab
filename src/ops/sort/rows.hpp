// Sorting and selecting among dense rows.
#pragma once

#include <string_view>

#include <treadle/sort.hpp>

#include "ops/common/call.hpp"

namespace treadle::ops::sort {

/// The algorithms for rows too long for a workgroup that `device` can run, best first.
std::vector<std::string> variants(const DeviceInfo& device);

/// Records a sort of the rows of `from`, and keeps as many of the first keys as the rows of `to` hold. All are dense
/// matrices with elements, and either of `to` may be absent. With no `from.values`, `to.values` gets positions.
void record(const Call& call, bool descending, std::string_view variant, const Sorted& from, const Sorted& to);

}  // namespace treadle::ops::sort
