// The ways to multiply windows by weights, and the choice among them. Nothing here needs a device.
#pragma once

#include <vector>

#include "ops/conv/kernels/plan.hpp"
#include "ops/gemm/job.hpp"

namespace treadle::conv {

/// Whether GEMM's own kernels for Hopper can read windows of a type on a device, and whether a variant is one of those.
bool has_copy_engine(const DeviceInfo& device, DType type);
bool uses_copy_engine(const GemmVariant& variant);

/// Every variant that a device has for a type.
std::vector<GemmVariant> product_variants(const DeviceInfo& device, DType type);

/// The quickest of those that gather windows with their threads.
GemmVariant choose_gathering(const DeviceInfo& device, const gemm::Job& job, bool deterministic);

/// The one that reads and writes images with their channels first, if a Vulkan device has it and it is the quickest or
/// is `forced`.
std::optional<GemmVariant> choose_planar(const DeviceInfo& device, const gemm::Job& job, bool deterministic,
                                         std::optional<GemmVariant> forced);

/// The kernel of such a variant.
Slot slot_of(const GemmVariant& variant);

}  // namespace treadle::conv
