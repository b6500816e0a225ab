// Quantising and dequantising, with given scales or with ones fitted to the values.
#include <algorithm>

#include <treadle/ops/vectors.hpp>

#include "quantize_plan.hpp"
#include "typed.hpp"

using namespace treadle;
using namespace treadle::int8;

namespace {

using Strip = ops::Strip<strip_size>;
using Reals = vec<float, strip_size>;

/// The threads whose strips interleave: a CPU's subgroup, or one of a GPU.
uint32_t team_size() { return target::has(Feature::cpu) ? subgroup::size() : 1; }

/// A CPU's group is one core, so its first subgroup does all the work.
bool is_idle() { return target::has(Feature::cpu) && subgroup::id() != 0; }

/// A thread's elements in those of its team, which start at `start`.
struct Share {
  uint32_t start;
  Strip strip;
  /// Whether this is a CPU and all exist, so that they need no masks.
  bool whole;

  /// Reads them from the row that starts `offset` elements in, with zeros past its end.
  template <class... Types>
  Reals load(std::span<const uint8_t> from, DType type, bool aligned, size_t offset = 0) const {
    Reals values;
    with_type<Types...>(type, [&](auto element) {
      const auto* row = as(element, from) + offset;
      values =
          whole ? make_vec<float, strip_size>([&](uint32_t i) { return row[place(i)]; }) : strip.load(row, aligned);
    });
    return values;
  }

  template <class T>
  void store(T* row, bool aligned, const auto& values) const {
    if (!whole) return strip.store(row, aligned, values);
    ops::unrolled<strip_size>([&](uint32_t i) { row[place(i)] = static_cast<T>(values[i]); });
  }

  size_t place(size_t i) const { return start + i * team_size() + subgroup::lane(); }
};

/// Calls `visit(share)` for each of this thread's in the stretches from `first` to `last`.
void for_each_share(uint32_t first, uint32_t last, auto visit) {
  const bool cpu = target::has(Feature::cpu);
  const uint32_t span = team_size() * strip_size;
  for (uint32_t start = first + (cpu ? 0 : local_id().x * span); start < last; start += cpu ? span : stretch_size)
    visit(Share{start, Strip::of(start, cpu ? subgroup::lane() : 0, team_size(), last), cpu && last - start >= span});
}

/// The same for the stretch of this group.
void for_each_share(const AffinePlan& plan, auto visit) {
  const uint32_t first = group_id().x * stretch_size;
  if (!is_idle()) for_each_share(first, first + std::min(plan.size - first, stretch_size), visit);
}

/// How many positions from this one on are sure to have its scale.
uint32_t run_length(const AffinePlan& plan, uint32_t position) {
  const auto [line, inner] = plan.inner.divide(position);
  if (plan.blocks == 0) return plan.inner.divisor - inner;
  const uint32_t along = plan.extent.divide(line).remainder;
  if (plan.inner.divisor != 1) return 1;
  return std::min(plan.extent.divisor - along, plan.block.divisor - plan.block.divide(along).remainder);
}

uint32_t scale_index(const AffinePlan& plan, uint32_t position) {
  const auto [line, inner] = plan.inner.divide(position);
  const auto [outer, along] = plan.extent.divide(line);
  if (plan.blocks == 0) return along;
  return (outer * plan.blocks + plan.block.quotient(along)) * plan.inner.divisor + inner;
}

/// The scale and the zero point of each element of a strip.
struct Parameters {
  Reals scale, zero;
};

/// `Count` is 1 if they are all the same as those of position `first`.
template <uint32_t Count>
Parameters read_parameters(const AffinePlan& plan, uint32_t first, uint32_t step, std::span<const float> scales,
                           std::span<const uint8_t> zeros) {
  const auto indices = make_vec<uint32_t, Count>(
      [&](uint32_t i) { return scale_index(plan, std::min(first + i * step, plan.size - 1)); });
  const auto read = [&](const auto* data) {
    return make_vec<float, strip_size>([&](uint32_t i) { return data[indices[i % Count]]; });
  };
  Parameters found{splat<strip_size>(1.0F), {}};
  if (!scales.empty()) found.scale = read(scales.data());
  if (!zeros.empty())
    with_type<uint8_t, int8_t, uint16_t, int16_t, int32_t>(plan.zero_type,
                                                           [&](auto type) { found.zero = read(as(type, zeros)); });
  return found;
}

Parameters parameters_of(const AffinePlan& plan, const Share& share, std::span<const float> scales,
                         std::span<const uint8_t> zeros) {
  if (plan.shared || run_length(plan, share.start) >= team_size() * strip_size)
    return read_parameters<1>(plan, share.start, 0, scales, zeros);
  return read_parameters<strip_size>(plan, share.strip.first, share.strip.step, scales, zeros);
}

vec<int32_t, strip_size> quantized(const Reals& values, const Parameters& by, DType type) {
  return make_vec<int32_t, strip_size>(
      [&](uint32_t i) { return round_into(divide(values[i], by.scale[i]), by.zero[i], range_of(type)); });
}

/// The lowest and the highest of some values and zero. NaN makes both NaN.
struct Extremes {
  float low = 0, high = 0;

  void add(float lowest, float highest) {
    low = lowest < low || lowest != lowest ? lowest : low;
    high = highest > high || highest != highest ? highest : high;
  }
  Extremes of_group() const {
    if (target::has(Feature::cpu)) return {subgroup::min(low), subgroup::max(high)};
    return {group::min(low), group::max(high)};
  }
};

}  // namespace

/// A workgroup for each stretch.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(quantize_threads) void treadle_quantize(const AffinePlan& plan,
                                                                                       std::span<const uint8_t> from,
                                                                                       std::span<const float> scales,
                                                                                       std::span<const uint8_t> zeros,
                                                                                       std::span<uint8_t> to) {
  for_each_share(plan, [&](const Share& share) {
    const Reals values = share.load<float, f16, bf16>(from, plan.from, plan.aligned);
    const auto results = quantized(values, parameters_of(plan, share, scales, zeros), plan.to);
    if (plan.to == DType::u8 || plan.to == DType::i8)
      share.store(to.data(), plan.aligned, results);
    else
      share.store(as(uint16_t{}, to), plan.aligned, results);
  });
}

/// The same. It also widens 16-bit floats.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(quantize_threads) void treadle_dequantize(const AffinePlan& plan,
                                                                                         std::span<const uint8_t> from,
                                                                                         std::span<const float> scales,
                                                                                         std::span<const uint8_t> zeros,
                                                                                         std::span<uint8_t> to) {
  for_each_share(plan, [&](const Share& share) {
    const Reals values =
        share.load<uint8_t, int8_t, uint16_t, int16_t, int32_t, f16, bf16>(from, plan.from, plan.aligned);
    const Parameters by = parameters_of(plan, share, scales, zeros);
    const Reals results = (values - by.zero) * by.scale;
    with_type<float, f16, bf16>(plan.to, [&](auto type) { share.store(as(type, to), plan.aligned, results); });
  });
}

/// A workgroup for each part (x) of each row (y). It reads its part twice, the second time from the cache if it fits.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(quantize_threads) void treadle_dynamic_quantize(
    const DynamicPlan& plan, std::span<const uint8_t> from, std::span<float> ranges, std::span<uint8_t> to,
    std::span<float> scales, std::span<uint8_t> zeros) {
  if (is_idle()) return;
  const uint32_t thread = local_id().x, part = group_id().x, row = group_id().y, first = part * plan.part_size;
  const uint32_t count = std::min(plan.part_size, plan.length - first);
  const size_t offset = size_t{row} * plan.length + first;
  const auto for_each_strip = [&](auto visit) {
    for_each_share(0, count, [&](const Share& share) {
      visit(share, share.load<float, f16, bf16>(from, plan.from, plan.aligned, offset));
    });
  };

  Extremes found;
  float* const row_ranges = ranges.data() + size_t{row} * plan.parts * 2;
  if (plan.parts == 1 || plan.only_measures) {
    for_each_strip([&](const Share&, const Reals& values) {
      // Each strip has extremes of its own, so that the next need not wait for them.
      Extremes own{values[0], values[0]};
      ops::unrolled<strip_size - 1>([&](uint32_t i) { own.add(values[i + 1], values[i + 1]); });
      found.add(own.low, own.high);
    });
  } else {
    for (uint32_t i = thread; i < plan.parts; i += target::has(Feature::cpu) ? team_size() : quantize_threads)
      found.add(row_ranges[i], row_ranges[plan.parts + i]);
  }
  const auto [low, high] = found.of_group();
  if (plan.only_measures) {
    if (thread == 0) row_ranges[part] = low, row_ranges[plan.parts + part] = high;
    return;
  }

  const float reach = plan.symmetric ? (-low > high ? -low : high) : high - low;
  const float scale = reach == 0 ? 1 : divide(reach, plan.symmetric ? 127 : 255);
  const Range range = range_of(plan.to);
  const int32_t zero = plan.symmetric ? 0 : round_into(divide(-low, scale), range.lowest, range);
  if (part == 0 && thread == 0) {
    scales[row] = scale;
    if (!plan.symmetric) zeros[row] = zero;
  }
  const Parameters by{splat<strip_size>(scale), splat<strip_size>(static_cast<float>(zero))};
  for_each_strip([&](const Share& share, const Reals& values) {
    share.store(to.data() + offset, plan.aligned, quantized(values, by, plan.to));
  });
}
