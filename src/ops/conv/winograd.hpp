// Winograd's method on a CPU: when it pays, and how it is cut into tasks.
#pragma once

#include "ops/gemm/job.hpp"

namespace treadle::conv {

/// Whether the method suits a job whose weights lie in a CPU's panels. The answer does not depend on the batch.
bool suits_winograd(const gemm::Job& job);

/// Records such a job.
void launch_winograd(const ops::Call& call, const gemm::Job& job);

}  // namespace treadle::conv
