// How a layer's weights are spread over the registers of groups. This depends only on its arguments.
#pragma once

#include <optional>

#include <treadle/commands.hpp>
#include <treadle/device_info.hpp>

#include "ops/recurrent/plan.hpp"

namespace treadle::recurrent {

/// The launches of the resident kernel for one layer.
struct ResidentLaunch {
  Residence plan;
  Grid grid;
  /// Its place in `resident_clusters`, and whether one launch takes every round.
  size_t kernel;
  bool at_once;
  /// How many times over its groups fill the device.
  uint64_t waves;

  /// The floats of a vector, with its padding.
  uint32_t pitch() const { return plan.chunks * chunk_depth << plan.slice_bits; }
};

/// None unless the device is CUDA's, or if a subgroup's registers cannot hold a unit's weights. If `deterministic`, the
/// order of sums does not depend on the batch.
std::optional<ResidentLaunch> plan_residence(const DeviceInfo& device, const Layer& layer, bool deterministic);

}  // namespace treadle::recurrent
