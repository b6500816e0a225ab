// The host's part of the products with quantised weights on Hopper.
#pragma once

#include <vector>

#include "ops/gemm/job.hpp"

namespace treadle::gemm {

/// The `wgmma_decoding` variants that a device has for a job.
std::vector<GemmVariant> decoding_variants(const DeviceInfo& device, const Job& job);

/// The quickest of them, unless there is none or another way is quicker.
std::optional<GemmVariant> choose_decoding(const DeviceInfo& device, const Job& job, bool deterministic);

/// Records a job with one of them.
void launch_decoding(const ops::Call& call, Job job, GemmVariant variant);

}  // namespace treadle::gemm
