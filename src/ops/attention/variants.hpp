// The ways to run attention, the choice among them and the cutting of the keys into runs. Nothing here needs a device.
#pragma once

#include <string_view>

#include <treadle/device_info.hpp>
#include <treadle/dtype.hpp>
#include <treadle/module.hpp>

#include "ops/attention/kernels/plan.hpp"

namespace treadle::attention {

/// What the choice depends on.
struct Problem {
  const DeviceInfo& device;
  DType type;
  /// The larger of the keys' and the values' head sizes.
  uint32_t size;
  /// Zeros when asking only what a device offers.
  Plan plan{};
  /// The most keys that a tile of queries may see, as far as the host knows.
  uint32_t span = 0;
  bool causal = false, deterministic = false;
  /// Whether Hopper's copy engine can reach the queries, keys and values.
  bool mappable = true;
};

/// A kernel and the shape of its workgroups.
struct Tiling {
  AnyKernel kernel;
  uint32_t tile_rows, arrangement = 0;
  /// The keys that a group gets through in about a microsecond, and how many groups share a multiprocessor.
  uint32_t step, resident;
  /// The groups among which the output's columns are dealt.
  uint32_t column_parts = 1;
  uint32_t shared_bytes = 0;
  /// Whether the kernel can append to the cache, and whether it can take a run of the keys.
  bool appends = false, splits = true;
  /// For `wgmma`, whose groups are persistent and whose tiles hold the queries of one head.
  const WgmmaShape* shape = nullptr;
};

/// One row of the table of variants.
struct Variant {
  std::string_view name;
  /// Whether it can run a problem, and whether it is then better than those after it.
  bool (*suits)(const Problem& problem), (*pays)(const Problem& problem);
  Tiling (*tiling)(const Problem& problem);
};

/// The names of the variants that suit a problem.
std::vector<std::string> variants_for(const Problem& problem);

/// The tiling of the first variant that suits and pays, or else of `forced`, which suits.
Tiling choose(const Problem& problem, std::string_view forced);

/// Fills in the plan's tiles and runs, and returns the workgroups to launch.
Grid cut(const Problem& problem, const Tiling& tiling, Plan& plan);

}  // namespace treadle::attention
