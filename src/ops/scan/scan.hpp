// The prefix sum as a step of other operations.
#pragma once

#include <treadle/scan.hpp>

#include "ops/common/call.hpp"

namespace treadle::ops::scan {

/// Records the sums of `x` into `y`, which may be the same tensor. Both are dense, and have elements.
void record(const Call& call, const ScanOptions& options, const Tensor& x, const Tensor& y);

}  // namespace treadle::ops::scan
