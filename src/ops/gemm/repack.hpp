// Copies of operands in the layouts that kernels want.
#pragma once

#include "ops/gemm/job.hpp"

namespace treadle::gemm {

/// Records a copy into scratch memory of each 16-bit operand whose rows are not aligned to 16 bytes, or lie so far
/// apart that a matrix spans more than `most` elements, and points the job at the copies. Throws `Unsupported`, having
/// recorded nothing, if a copy would be that large too.
void repack(Commands& commands, Job& job, uint64_t most = UINT64_MAX);

/// Records a copy of an operand unless its rows run along K and are aligned to 16 bytes, and points `buffer` and
/// `layout` at that.
void align_along_k(const ops::Call& call, DType type, uint32_t batch, AnyBuffer& buffer, Layout& layout);

/// The stride that such copies give to rows of `length`.
uint64_t padded_stride(uint64_t length);

/// Records a copy of floats [groups, N, ...], whose further axes make up K, into a new tensor
/// [groups, panels, K, `cpu_panel`] with zeros past the last of N.
Tensor in_cpu_panels(const ops::Call& call, const Tensor& weights);

}  // namespace treadle::gemm
