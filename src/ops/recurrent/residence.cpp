#include "ops/recurrent/residence.hpp"

#include <bit>

#include "ops/common/call.hpp"

namespace treadle::recurrent {

std::optional<ResidentLaunch> plan_residence(const DeviceInfo& device, const Layer& layer, bool deterministic) {
  using ops::parts;
  const uint32_t team_units = layer.cell == Cell::rnn ? slots : 1, teams = parts(layer.hidden, team_units);
  const uint32_t least_slices =
      std::max<uint64_t>(std::bit_ceil(parts(layer.hidden, resident_chunks * chunk_depth)), team_units);
  const uint32_t widest = device.limits.subgroup_width, units = device.limits.compute_units;
  if (!device.features.has(Feature::cuda) || least_slices > widest || layer.hidden == 0 || layer.batch == 0) return {};

  // A group or a cluster that holds every unit takes all rounds, and the smallest has the quickest exchange.
  const size_t kernels = device.features.has(Feature::sm_90a) ? resident_clusters.size() : 1;
  size_t kernel = 0;
  while (kernel < kernels && parts(teams, resident_clusters[kernel]) * least_slices > resident_threads) ++kernel;
  const bool at_once = kernel < kernels;
  const auto groups_for = [&](uint32_t slices) {
    return at_once ? resident_clusters[kernel] : parts(teams * slices, resident_threads);
  };
  // Thinner slices take more threads, or else more groups, while those last and there are chunks to share out.
  const uint64_t sequences = uint64_t{layer.directions} * (deterministic ? 1 : layer.batch);
  const auto can_double = [&](uint32_t slices) {
    if (slices == widest || slices * chunk_step * chunk_depth >= layer.hidden) return false;
    return at_once ? parts(teams, groups_for(slices)) * slices * 2 <= resident_threads
                   : groups_for(slices) * sequences * 2 <= units;
  };
  uint32_t slices = least_slices;
  while (can_double(slices)) slices *= 2;

  const uint32_t groups = groups_for(slices);
  ResidentLaunch launch{
      .plan = {.slice_bits = static_cast<uint32_t>(std::countr_zero(slices)),
               .chunks = static_cast<uint32_t>(parts(layer.hidden, slices * chunk_step * chunk_depth) * chunk_step),
               .units = static_cast<uint32_t>(parts(teams, groups) * team_units)},
      .grid = {groups, 1, layer.directions},
      .kernel = at_once ? kernel : 0,
      .at_once = at_once};
  // A cluster must lie within one processing cluster, each of which may have multiprocessors left over.
  const uint32_t usable = at_once && groups > 1 ? units - units / 8 : units;
  const uint32_t side_by_side = std::max(usable / (groups * layer.directions), 1U);
  const uint32_t item_bytes = launch.pitch() * sizeof(float) * (at_once ? 2 : 1);
  launch.plan.items = std::min<uint64_t>(
      {parts(layer.batch, side_by_side), slices / team_units, device.limits.shared_bytes / item_bytes});
  launch.grid.y = parts(layer.batch, launch.plan.items);
  launch.waves = parts(uint64_t{groups} * launch.grid.y * layer.directions, units);
  launch.grid = launch.grid.with_shared(size_t{launch.plan.items} * item_bytes);
  return launch;
}

}  // namespace treadle::recurrent
