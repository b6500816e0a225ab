// Aligning operands for the kernels that copy 16 bytes at a time.
#pragma once

#include "ops/gemm/job.hpp"

namespace treadle::gemm {

/// Records a copy into scratch memory of each 16-bit operand whose rows are not aligned to 16 bytes, and points the
/// job at the copies.
void repack(Commands& commands, Job& job);

}  // namespace treadle::gemm
