// Chooses among merging, radix passes and selection, and records their launches.
#include "ops/sort/rows.hpp"

#include <bit>

#include "ops/common/lookahead.hpp"
#include "ops/common/types.hpp"
#include "ops/scan/scan.hpp"
#include "sort_rows.treadle.hpp"

namespace treadle::ops::sort {
namespace {

Order order_of(DType type, bool descending) {
  const auto bytes = static_cast<uint32_t>(size_of(type));
  const uint64_t top = uint64_t{1} << (8 * bytes - 1), flip = descending ? top + (top - 1) : 0;
  const auto floating = [&](int fraction_bits) {
    return Order{top, top - (uint64_t{1} << fraction_bits), flip, bytes};
  };
  switch (type) {
    case DType::f16: return floating(10);
    case DType::bf16: return floating(7);
    case DType::f32: return floating(23);
    case DType::f64: return floating(52);
    default: return {0, UINT64_MAX, is_signed(type) ? flip ^ top : flip, bytes};
  }
}

Plan plan_for(const Tensor& keys, bool descending) {
  return {.order = order_of(keys.type(), descending),
          .rows = static_cast<uint32_t>(keys.extent(0)),
          .length = static_cast<uint32_t>(keys.extent(1))};
}

/// The size of the words in which kernels hold the plan's keys.
size_t word_bytes(const Plan& plan) { return std::max(plan.order.bytes, 4U); }

/// The one of a pair of kernels that serves them.
auto for_words(const auto& pair, const Plan& plan) { return pair[plan.order.bytes / 8]; }

template <class Buffers>
Buffers buffers_of(const Sorted& pair) {
  return {pair.keys.elements().as<uint8_t>(), pair.values.elements().as<uint32_t>()};
}
constexpr auto source = buffers_of<kernels::treadle::ops::sort::Source>;
constexpr auto target = buffers_of<kernels::treadle::ops::sort::Target>;

/// Cuts the plan's rows into tiles, and returns how many there are in all.
uint64_t cut(Plan& plan, uint64_t tile) {
  plan.tile = static_cast<uint32_t>(tile);
  plan.tiles = Divider::by(parts(plan.length, tile));
  return uint64_t{plan.rows} * plan.tiles.divisor;
}

void record_passes(const Call& call, Plan plan, std::string_view variant, Sorted from, const Sorted& to) {
  Commands& commands = call.commands();
  const bool serial = variant == "serial", is_narrow = variant == "narrow", widens = plan.widens;
  const Geometry shape = is_narrow ? narrow : wide;
  const uint64_t digits = parts(plan.order.bytes * 8, shape.digit_bits), keys = from.keys.size();
  const uint64_t units = call.device().limits.compute_units;
  const auto count = for_words(serial ? kernels::treadle_sort_count_serially : kernels::treadle_sort_count, plan);
  const auto scatter = for_words(serial      ? kernels::treadle_sort_scatter_serially
                                 : is_narrow ? kernels::treadle_sort_scatter_narrow
                                             : kernels::treadle_sort_scatter_wide,
                                 plan);
  plan.digit_bits = shape.digit_bits;
  // A status has 30 bits for its count.
  plan.chained = variant == "chained" && plan.length < 1U << 30;
  // A core's tile gives each bin a few cache lines, and there are four for each core where the keys allow.
  const uint64_t tile = serial ? std::max<uint64_t>(parts(keys, 4 * units), 64 * shape.bins())
                               : shape.bins() * shape.items(word_bytes(plan));
  const uint64_t tiles = cut(plan, tile), status_count = plan.chained ? (tiles + 1) * shape.bins() : 0;
  plan.ahead = groups_ahead(call.device(), tile * (plan.order.bytes + 4));
  const Dims count_shape =
      plan.chained ? Dims{plan.rows * digits, shape.bins()} : Dims{plan.rows, shape.bins() * plan.tiles.divisor};
  const auto memory = commands.scratch<uint32_t>(count_shape.product() + digits * status_count);
  const Tensor counts(memory.slice(digits * status_count), count_shape);
  const auto find_places = [&](const Plan& counted, uint64_t groups) {
    commands.dispatch(count, groups, counted, source(from), counts.as<uint32_t>());
    scan::record(call, {.exclusive = true}, counts, counts);
  };
  if (plan.chained) {
    commands.fill(memory, 0);
    // Each group adds all of its bins to the row's, so there are only as many as fill the device.
    Plan all = plan;
    find_places(all, cut(all, parts(parts(keys, 8 * units), tile) * tile));
  }

  // Passes go back and forth between two sets of rows, one of which is the output where that can hold them.
  std::array<Sorted, 2> spare{Sorted{}, Sorted{to.keys, widens ? Tensor() : to.values}};
  for (plan.digit = 0; plan.digit < digits; ++plan.digit) {
    const bool last = plan.digit + 1 == digits;
    Sorted& next = spare[(digits - plan.digit) % 2];
    if (last) next = to;
    if (!last && !next.keys) next.keys = call.scratch(from.keys.type(), from.keys.shape());
    if (to.values && !next.values) next.values = call.scratch(DType::u32, from.keys.shape());
    if (!plan.chained) find_places(plan, tiles);
    plan.widens = widens && last;
    commands.dispatch(scatter, tiles, plan, source(from), target(next), counts.as<uint32_t>(),
                      memory.slice(plan.digit * status_count, status_count));
    from = next;
    if (to.values) plan.cargo = Cargo::values;
  }
}

/// Whether it pays to find a row's best buckets first: `keep` of them hold every key that is kept.
bool buckets_help(uint64_t length, uint64_t keep) {
  // Two more launches cost as much as a group's reading of 8,192 keys.
  return length >= 2 * keep * bucket_size && length > 8192;
}

/// Writes the first keys of each row and their positions to `to`, in the order that they had.
void record_selection(const Call& call, bool descending, const Tensor& keys, const Sorted& to) {
  Plan plan = plan_for(keys, descending);
  plan.keep = static_cast<uint32_t>(to.values.extent(1));
  Tensor buckets;
  if (buckets_help(plan.length, plan.keep)) {
    const Tensor bests =
        call.scratch(word_bytes(plan) == 8 ? DType::u64 : DType::u32, {plan.rows, parts(plan.length, bucket_size)});
    const uint64_t groups = cut(plan, threads * bucket_size);
    call.commands().dispatch(for_words(kernels::treadle_sort_bests, plan), groups, plan, source({keys}),
                             target({bests}));
    buckets = call.scratch(DType::u32, to.values.shape());
    record_selection(call, false, bests, {.values = buckets});
  }
  call.commands().dispatch(for_words(kernels::treadle_sort_select, plan), plan.rows, plan, source({keys, buckets}),
                           target(to));
}

/// Whether selecting `keep` keys and sorting those beats sorting the rows.
bool selection_helps(const DeviceInfo& device, const Plan& plan) {
  // A group selects in a row about as fast as four multiprocessors sort one, and has a thread for each key or more.
  const bool parallel = buckets_help(plan.length, plan.keep) || plan.rows * 4 >= device.limits.compute_units;
  return plan.length > threads && plan.keep <= plan.length / 4 && (parallel || plan.length <= 1 << 16);
}

/// Whether a core for each row beats the launches that share a row among cores, which take as long as 2^16 keys.
bool sieve_helps(const DeviceInfo& device, const Plan& plan) {
  return device.features.has(Feature::cpu) && plan.keep < plan.length && plan.keep <= most_sifted &&
         (plan.length <= 1 << 16 || plan.rows * 2 > device.limits.compute_units);
}

}  // namespace

std::vector<std::string> variants(const DeviceInfo& device) {
  if (device.features.has(Feature::cpu)) return {"serial"};
  if (device.features.has(Feature::cuda)) return {"chained", "wide", "narrow"};
  const Limits& limits = device.limits;
  if (device.features.has(Feature::vulkan) && limits.subgroup_width == 32 && limits.shared_bytes >= 48 << 10)
    return {"wide", "narrow"};
  return {"narrow"};
}

void record(const Call& call, bool descending, std::string_view variant, const Sorted& from, const Sorted& to) {
  const auto like = [&](const Tensor& model, const Dims& shape) {
    return model ? call.scratch(model.type(), shape) : Tensor();
  };
  const Dims& kept = (to.keys ? to.keys : to.values).shape();
  if (from.values && size_of(from.values.type()) != 4) {
    const Tensor positions = call.scratch(DType::u32, kept);
    record(call, descending, variant, {from.keys}, {to.keys, positions});
    const Plan plan = plan_for(from.values, false);
    return call.commands().launch(for_words(kernels::treadle_sort_reorder, plan), positions.size(), plan,
                                  source({from.values, positions}), target({to.values}));
  }
  Plan plan = plan_for(from.keys, descending);
  plan.keep = static_cast<uint32_t>(kept.back());
  plan.cargo = from.values ? Cargo::values : to.values ? Cargo::positions : Cargo::none;
  plan.widens = to.values && size_of(to.values.type()) == 8;
  if (sieve_helps(call.device(), plan))
    return call.commands().dispatch(for_words(kernels::treadle_sort_sift, plan), plan.rows, plan, source(from),
                                    target(to));
  if (selection_helps(call.device(), plan)) {
    const Sorted chosen{like(from.keys, kept), call.scratch(DType::u32, kept)};
    record_selection(call, descending, from.keys, chosen);
    return record(call, descending, variant, chosen, to);
  }
  if (const uint32_t slots = merge_tile(word_bytes(plan)); plan.length <= slots) {
    plan.tile = std::max(std::bit_ceil(plan.length), slots / threads);
    return call.commands().dispatch(for_words(kernels::treadle_sort_merge, plan), parts(plan.rows, slots / plan.tile),
                                    plan, source(from), target(to));
  }
  const std::string chosen = variant.empty() ? variants(call.device()).front() : std::string(variant);
  if (plan.keep == plan.length) return record_passes(call, plan, chosen, from, to);
  const Sorted all{like(to.keys, from.keys.shape()), like(to.values, from.keys.shape())};
  record_passes(call, plan, chosen, from, all);
  call.copy(all.keys.slice(1, 0, plan.keep), to.keys);
  call.copy(all.values.slice(1, 0, plan.keep), to.values);
}

}  // namespace treadle::ops::sort
