// The choice among all of the library's ways to run a GEMM: the tiles of variants.hpp, split along K or not, and the
// kernels for special shapes. Nothing here needs a device.
#pragma once

#include <vector>

#include "ops/gemm/job.hpp"

namespace treadle::gemm {

/// Every variant that a device can run on operands that are not packed, apart from the splits that any may be given.
std::vector<GemmVariant> library_variants(const DeviceInfo& device, DType input, DType output);

/// The variant for a job whose sizes are set, or else `forced`. Throws `Unsupported` if that cannot run it.
GemmVariant choose_for_library(const DeviceInfo& device, Mode mode, const Job& job, std::optional<GemmVariant> forced);

/// Whether the thin kernel takes the product's columns as its rows.
inline bool thin_swaps(const Job& job) { return !job.in_panels && job.plan.n < job.plan.m; }

/// Whether a variant's kernel shares out K itself.
inline bool splits_in_clusters(const GemmVariant& variant) {
  return variant.method == GemmMethod::wgmma_small || variant.method == GemmMethod::wgmma_decoding;
}

/// Whether a job's weights are in panels, and a variant's kernel reads them as they lie.
bool decodes_weights(const Job& job, const GemmVariant& variant);

}  // namespace treadle::gemm
