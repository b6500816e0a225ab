// The ways to run a GEMM, and the choice among them. Nothing here needs a device.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ops/gemm/job.hpp"

namespace treadle::gemm {

/// One row of the table of variants.
struct Variant {
  GemmVariant id;
  Slot slot;
  /// Whether a device can run it on operands of a type.
  bool (*suits)(const DeviceInfo& device, DType input);
  /// Its throughput when the device is full, relative to the other tiles of its method.
  double speed;
  /// Given a job whose tiles are set, records any passes that must come first, points the job at what they make, and
  /// returns the workgroups to run.
  Grid (*prepare)(Commands& commands, Job& job);
};

/// Every variant, in the order of `GemmMethod`.
std::span<const Variant> all_variants();

/// Those that a device can run on operands of a type.
std::vector<GemmVariant> tile_variants(const DeviceInfo& device, DType input);

/// How many of a variant's tiles cover all of a plan's products.
inline uint64_t tiles_of(const Plan& plan, const GemmVariant& variant) {
  return parts(plan.m, variant.tile_m) * parts(plan.n, variant.tile_n) * plan.batch;
}

/// Among the variants that are `allowed`, that of the best method whose tiles fill the device best. Null if none is.
const Variant* cheapest(const DeviceInfo& device, const Plan& plan, const std::function<bool(const Variant&)>& allowed);

/// The cheapest variant that suits, or else `forced`. Throws `Unsupported` if the device cannot run that.
const Variant& choose(const DeviceInfo& device, DType input, const Plan& plan, std::optional<GemmVariant> forced = {});

/// Throws `Unsupported` for a variant that is not among those `offered`.
[[noreturn]] void refuse_variant(const DeviceInfo& device, DType input, const GemmVariant& forced,
                                 std::span<const GemmVariant> offered);

/// One workgroup for each tile (x) of each product (y), as `own_tile_corner` expects.
Grid group_per_tile(Commands& commands, Job& job);

}  // namespace treadle::gemm
