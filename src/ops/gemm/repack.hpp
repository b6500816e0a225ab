// Aligning operands for the kernels that copy 16 bytes at a time.
#pragma once

#include "ops/gemm/job.hpp"

namespace treadle::gemm {

/// Records a copy into scratch memory of each 16-bit operand whose rows are not aligned to 16 bytes, or lie so far
/// apart that a matrix spans more than `most` elements, and points the job at the copies. Throws `Unsupported`, having
/// recorded nothing, if a copy would be that large too.
void repack(Commands& commands, Job& job, uint64_t most = UINT64_MAX);

}  // namespace treadle::gemm
