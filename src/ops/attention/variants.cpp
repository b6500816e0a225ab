#include "ops/attention/variants.hpp"

#include <algorithm>
#include <bit>

#include "attention_cooperative.treadle.hpp"
#include "attention_cpu.treadle.hpp"
#include "attention_mma_sync.treadle.hpp"
#include "attention_portable.treadle.hpp"
#include "attention_wgmma.treadle.hpp"
#include "ops/common/call.hpp"

namespace treadle::attention {
namespace {

using ops::parts;

bool has(const Problem& problem, Feature feature) { return problem.device.features.has(feature); }
bool always(const Problem&) { return true; }
bool never(const Problem&) { return false; }
bool on_cpu(const Problem& problem) { return has(problem, Feature::cpu); }
bool on_gpu(const Problem& problem) { return !on_cpu(problem); }

/// The head size, of those that kernels come in from `least` up, that holds the problem's.
uint32_t padded_size(const Problem& problem, uint32_t least = 32) {
  return std::bit_ceil(std::max(problem.size, least));
}
uint32_t size_class(const Problem& problem, uint32_t least = 32) {
  return std::countr_zero(padded_size(problem, least) / least);
}

uint64_t key_heads(const Problem& problem) { return uint64_t{problem.plan.batch} * problem.plan.key_heads; }

bool has_wgmma(const Problem& problem) {
  return problem.type != DType::f32 && has(problem, Feature::sm_90a) && problem.mappable;
}

/// A warpgroup takes 64 queries of one head, and needs a few tiles of keys to make up for filling its pipeline. The
/// largest heads leave `mma.sync` so few registers that one is enough.
bool wgmma_pays(const Problem& problem) {
  const uint32_t keys = problem.deterministic ? problem.plan.queries : problem.span;
  return problem.plan.queries >= 64 && keys >= (problem.size > 128 ? 64 : 256);
}

Tiling wgmma(const Problem& problem) {
  const uint32_t index = size_class(problem, 64);
  const WgmmaShape& shape = wgmma_shapes[index];
  return {.kernel = problem.type == DType::f16 ? kernels::treadle_attention_wgmma_f16[index]
                                               : kernels::treadle_attention_wgmma_bf16[index],
          .tile_rows = shape.consumers * 64,
          .step = shape.keys,
          .resident = 1,
          .shared_bytes = shape.shared_bytes(),
          .shape = &shape};
}

bool has_mma_sync(const Problem& problem) { return problem.type != DType::f32 && has(problem, Feature::sm_80); }

/// Warps share rows where there are too few to go round, in a tile or, unless that must not matter, in all.
Tiling mma_sync(const Problem& problem) {
  const Limits& limits = problem.device.limits;
  const uint32_t size = padded_size(problem), ring_bytes = mma_stages * mma_tile_bytes(size), rows = problem.plan.rows;
  uint32_t sharers = 1;
  for (uint32_t more = 2; more <= mma_warps && more * ring_bytes <= limits.shared_bytes; more *= 2) {
    const uint32_t tile_rows = 16 * mma_warps / more;
    const bool idle = !problem.deterministic && key_heads(problem) * parts(rows, tile_rows) <= limits.compute_units &&
                      sharers * mma_keys(size) < problem.span;
    if (rows <= tile_rows || idle) sharers = more;
  }
  // Many short sequences are better served by many small groups than by one that fills a multiprocessor.
  while (!problem.deterministic && sharers > 1 && key_heads(problem) * sharers > 4 * limits.compute_units) sharers /= 2;
  return {.kernel = (problem.type == DType::f16 ? kernels::treadle_attention_mma_sync_f16
                                                : kernels::treadle_attention_mma_sync_bf16)[size_class(problem)],
          .tile_rows = 16 * mma_warps / sharers,
          .arrangement = sharers,
          .step = std::max(sharers, 2U) * mma_keys(size),
          .resident = std::max(limits.shared_bytes / (sharers * ring_bytes), 1U),
          .shared_bytes = sharers * ring_bytes,
          .appends = true};
}

/// The side of the device's cooperative matrices for the problem's type, or zero.
uint32_t matrix_side(const Problem& problem) {
  if (problem.type == DType::f16 && has(problem, Feature::cooperative_matrix8)) return 8;
  const Feature needed = problem.type == DType::f16 ? Feature::cooperative_matrix : Feature::cooperative_bf16;
  return problem.type != DType::f32 && has(problem, needed) ? 16 : 0;
}

/// The largest kernel has 44 KB of workgroup memory, and those for heads up to 64 have 28.
bool has_cooperative(const Problem& problem) {
  const uint32_t side = matrix_side(problem);
  return side != 0 && problem.size <= cooperative_max_size(side) &&
         problem.device.limits.shared_bytes >= (problem.size <= 64 ? 28 : 44) * 1024U;
}

/// Up to here, reading the keys once for each four rows is quicker than multiplying a tile that is mostly empty.
bool fills_tiles(const Problem& problem) { return problem.plan.rows > 12; }

/// On Vulkan the portable kernel waits for each slice of a tile, which takes longer than a few such reads of few keys.
bool portable_pays(const Problem& problem) {
  const bool brief = has(problem, Feature::vulkan) && !problem.deterministic &&
                     uint64_t{problem.plan.rows} * problem.span <= tile_side * tile_side / 16;
  return fills_tiles(problem) && !brief;
}

/// A software adapter only emulates its matrices.
bool cooperative_pays(const Problem& problem) {
  return fills_tiles(problem) && problem.device.kind != DeviceKind::software;
}

template <bool Staged>
Tiling cooperative(const Problem& problem) {
  const uint32_t side = matrix_side(problem);
  return {.kernel = (problem.type == DType::f16 ? kernels::treadle_attention_cooperative_f16
                                                : kernels::treadle_attention_cooperative_bf16)[size_class(problem)],
          .tile_rows = cooperative_threads * 8 / side,
          .arrangement = Staged,
          .step = cooperative_keys(padded_size(problem), side, cooperative_threads),
          .resident = 1,
          .column_parts = static_cast<uint32_t>(parts(problem.plan.value_size, max_group_columns))};
}

/// On the hardware that has `NV_cooperative_matrix2`, a lane holds the same elements of a sum as of a left operand.
bool has_cooperative_direct(const Problem& problem) {
  return has_cooperative(problem) && has(problem, Feature::cooperative_matrix2) && matrix_side(problem) == 16 &&
         problem.size <= max_group_columns;
}

Tiling cooperative_direct(const Problem& problem) {
  Tiling tiling = cooperative<false>(problem);
  tiling.kernel =
      (problem.type == DType::f16 ? kernels::treadle_attention_cooperative_direct_f16
                                  : kernels::treadle_attention_cooperative_direct_bf16)[size_class(problem)];
  tiling.resident = cooperative_threads / cooperative_direct_threads(problem.size);
  tiling.tile_rows /= tiling.resident;
  return tiling;
}

/// A lone subgroup reads the keys once for each 16 rows, and two such are quicker than a tile of 128 that is mostly
/// empty. The portable kernel starts sooner, so it keeps a single row until each multiprocessor has 16 tiles of keys.
bool cooperative_rows_pay(const Problem& problem) {
  const bool many_keys = !problem.deterministic &&
                         key_heads(problem) * problem.span >= uint64_t{256} * problem.device.limits.compute_units;
  // Keys that fit a tile or two are soon read again, so then six subgroups are quicker too.
  const uint32_t most_rows = !problem.deterministic && problem.span <= 96 ? 96 : 32;
  return (problem.plan.rows > 1 || many_keys) && problem.plan.rows <= most_rows &&
         problem.device.kind != DeviceKind::software;
}

/// Registers let eight share a multiprocessor, with 64 KB on its way.
Tiling cooperative_rows(const Problem& problem) {
  const uint32_t side = matrix_side(problem), index = size_class(problem, 64);
  return {.kernel = problem.type == DType::f16 ? kernels::treadle_attention_cooperative_rows_f16[index]
                                               : kernels::treadle_attention_cooperative_rows_bf16[index],
          .tile_rows = cooperative_rows_threads * 8 / side,
          .step = cooperative_keys(padded_size(problem, 64), side, cooperative_rows_threads),
          .resident = 8,
          .column_parts = static_cast<uint32_t>(parts(problem.plan.value_size, max_group_columns))};
}

/// Its slices take 26 KB.
bool has_portable(const Problem& problem) { return on_gpu(problem) && problem.device.limits.shared_bytes >= 26 * 1024; }

Tiling portable(const Problem& problem) {
  return {.kernel = kernels::treadle_attention_portable[problem.plan.value_size > 64],
          .tile_rows = tile_side,
          .step = tile_side,
          .resident = 2,
          .column_parts = static_cast<uint32_t>(parts(problem.plan.value_size, max_group_columns))};
}

Tiling portable_rows(const Problem& problem) {
  const uint32_t rows = problem.plan.rows == 1 ? 1 : 4, members = padded_size(problem) / 8,
                 threads = rows_threads(rows);
  return {.kernel = (problem.type == DType::f32   ? kernels::treadle_attention_rows_f32
                     : problem.type == DType::f16 ? kernels::treadle_attention_rows_f16
                                                  : kernels::treadle_attention_rows_bf16)[rows > 1],
          .tile_rows = rows,
          .arrangement = members,
          .step = threads / members * rows_depth(rows, size_of(problem.type)),
          .resident = 512 / threads,
          .appends = true};
}

bool fills_lanes(const Problem& problem) { return problem.plan.rows * 2 > problem.device.limits.subgroup_width; }

/// Tiles shrink until each core has a few. A row's bits do not depend on the others in its tile.
Tiling cpu_tiles(const Problem& problem) {
  const Limits& limits = problem.device.limits;
  uint32_t rows = tile_side;
  while (rows > 16 &&
         key_heads(problem) * parts(problem.plan.rows, rows) < (rows == tile_side ? 3 : 1) * limits.compute_units)
    rows /= 2;
  return {.kernel = kernels::treadle_attention_cpu_tiles,
          .tile_rows = rows,
          .step = tile_side,
          .resident = 1,
          .splits = false};
}

Tiling cpu_rows(const Problem&) {
  return {.kernel = kernels::treadle_attention_cpu_rows, .tile_rows = cpu_max_rows, .step = 32, .resident = 1};
}

constexpr Variant table[] = {
    {"wgmma", has_wgmma, wgmma_pays, wgmma},
    {"mma_sync", has_mma_sync, always, mma_sync},
    {"cooperative_matrix_rows", has_cooperative, cooperative_rows_pay, cooperative_rows},
    {"cooperative_matrix_direct", has_cooperative_direct, cooperative_pays, cooperative_direct},
    {"cooperative_matrix", has_cooperative, cooperative_pays, cooperative<false>},
    {"cooperative_matrix_staged", has_cooperative, never, cooperative<true>},
    {"portable", has_portable, portable_pays, portable},
    {"portable_rows", on_gpu, always, portable_rows},
    {"cpu_tiles", on_cpu, fills_lanes, cpu_tiles},
    {"cpu_rows", on_cpu, always, cpu_rows},
};

/// The number of equal runs with which `groups` finish soonest. A group takes about a step and a half to start and to
/// end, and the merging launch as long as three.
uint32_t best_splits(uint64_t groups, uint64_t slots, uint64_t steps) {
  const auto cost = [&](uint64_t splits) {
    return parts(groups * splits, slots) * (2 * parts(steps, splits) + 3) + (splits > 1 ? 6 + splits / 8 : 0);
  };
  uint32_t best = 1;
  for (uint32_t splits = 2; splits <= std::min<uint64_t>(steps, 128) && groups * splits <= 8 * slots; ++splits)
    if (cost(splits) < cost(best)) best = splits;
  return best;
}

}  // namespace

std::vector<std::string> variants_for(const Problem& problem) {
  std::vector<std::string> names;
  for (const Variant& variant : table)
    if (variant.suits(problem)) names.emplace_back(variant.name);
  return names;
}

Tiling choose(const Problem& problem, std::string_view forced) {
  return std::ranges::find_if(table,
                              [&](const Variant& variant) {
                                return forced.empty() ? variant.suits(problem) && variant.pays(problem)
                                                      : variant.name == forced;
                              })
      ->tiling(problem);
}

Grid cut(const Problem& problem, const Tiling& tiling, Plan& plan) {
  const uint32_t units = problem.device.limits.compute_units;
  plan.tile_rows = tiling.tile_rows;
  plan.row_tiles = parts(tiling.shape ? plan.queries : plan.rows, tiling.tile_rows);
  plan.arrangement = tiling.arrangement;
  const uint64_t heads = key_heads(problem) * (tiling.shape ? plan.group.divisor : 1);
  const uint64_t groups = heads * plan.row_tiles * tiling.column_parts, slots = uint64_t{units} * tiling.resident;
  // The records of many rows would cost more than an idle last wave.
  const bool few_rows = plan.rows <= 16;
  plan.splits = 1;
  if (tiling.splits && problem.deterministic && few_rows) {
    // Runs of a fixed length give the same sums whatever room the cache has. Sixteen steps make up for their start.
    plan.split_keys = 16 * tiling.step;
    plan.splits = std::max<uint64_t>(parts(problem.span, plan.split_keys), 1);
  } else if (tiling.splits && !problem.deterministic && (few_rows || groups * 2 <= slots)) {
    plan.splits = best_splits(groups, slots, parts(problem.span, tiling.step));
  }
  if (!tiling.shape)
    return Grid(uint64_t{plan.row_tiles} * tiling.column_parts, uint64_t{plan.key_heads} * plan.splits, plan.batch)
        .with_shared(tiling.shared_bytes);
  plan.arrangement = problem.causal && groups > units ? 2 : 1;
  return Grid(std::min<uint64_t>(units, heads * plan.splits * parts(plan.row_tiles, plan.arrangement)))
      .with_shared(tiling.shared_bytes);
}

}  // namespace treadle::attention
