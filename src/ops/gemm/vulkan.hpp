// The host's part of the variants for cooperative matrices.
#pragma once

#include "ops/gemm/job.hpp"

namespace treadle::gemm {

/// The `Variant::prepare` of the kernels on a subgroup's matrices.
Grid prepare_cooperative(Commands& commands, Job& job);

/// The `Variant::prepare` of the kernel on a workgroup's matrices.
Grid prepare_cooperative2(Commands& commands, Job& job);

}  // namespace treadle::gemm
