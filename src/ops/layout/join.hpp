// Concatenation's launches.
#pragma once

#include <span>

#include "ops/common/call.hpp"

namespace treadle::ops {

/// Records copies of `parts` into `out`, one after another along `axis`. None of them overlaps it.
void join(const Call& call, size_t axis, std::span<const Tensor> parts, const Tensor& out);

}  // namespace treadle::ops
