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

/// Where this thread's team starts in the stretch at `start`. On a GPU each thread is a team.
uint32_t team_start(uint32_t start) {
  const uint32_t thread = local_id().x;
  return start + (target::has(Feature::cpu) ? thread / cpu_team * cpu_team : thread) * strip_size;
}

Strip own_strip(uint32_t start, uint32_t length) {
  return Strip::of(team_start(start), target::has(Feature::cpu) ? local_id().x % cpu_team : 0, cpu_team, length);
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

Parameters parameters_of(const AffinePlan& plan, Strip strip, std::span<const float> scales,
                         std::span<const uint8_t> zeros) {
  if (plan.shared) return read_parameters<1>(plan, team_start(group_id().x * stretch_size), 0, scales, zeros);
  return read_parameters<strip_size>(plan, strip.first, strip.step, scales, zeros);
}

/// Reads a strip of the row that starts `offset` elements in, with zeros past its end.
template <class... Types>
Reals load(Strip strip, std::span<const uint8_t> from, DType type, bool aligned, size_t offset = 0) {
  Reals values;
  with_type<Types...>(type, [&](auto element) { values = strip.load(as(element, from) + offset, aligned); });
  return values;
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
  Extremes of_group() const { return {group::min(low), group::max(high)}; }
};

}  // namespace

/// A workgroup for each stretch.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(quantize_threads) void treadle_quantize(const AffinePlan& plan,
                                                                                       std::span<const uint8_t> from,
                                                                                       std::span<const float> scales,
                                                                                       std::span<const uint8_t> zeros,
                                                                                       std::span<uint8_t> to) {
  const Strip strip = own_strip(group_id().x * stretch_size, plan.size);
  const Reals values = load<float, f16, bf16>(strip, from, plan.from, plan.aligned);
  const auto results = quantized(values, parameters_of(plan, strip, scales, zeros), plan.to);
  if (plan.to == DType::u8 || plan.to == DType::i8)
    strip.store(to.data(), plan.aligned, results);
  else
    strip.store(as(uint16_t{}, to), plan.aligned, results);
}

/// The same. It also widens 16-bit floats.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(quantize_threads) void treadle_dequantize(const AffinePlan& plan,
                                                                                         std::span<const uint8_t> from,
                                                                                         std::span<const float> scales,
                                                                                         std::span<const uint8_t> zeros,
                                                                                         std::span<uint8_t> to) {
  const Strip strip = own_strip(group_id().x * stretch_size, plan.size);
  const Reals values =
      load<uint8_t, int8_t, uint16_t, int16_t, int32_t, f16, bf16>(strip, from, plan.from, plan.aligned);
  const Parameters by = parameters_of(plan, strip, scales, zeros);
  const Reals results = (values - by.zero) * by.scale;
  with_type<float, f16, bf16>(plan.to, [&](auto type) { strip.store(as(type, to), plan.aligned, results); });
}

/// A workgroup for each part (x) of each row (y). It reads its part twice, the second time from the cache if it fits.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(quantize_threads) void treadle_dynamic_quantize(
    const DynamicPlan& plan, std::span<const uint8_t> from, std::span<float> ranges, std::span<uint8_t> to,
    std::span<float> scales, std::span<uint8_t> zeros) {
  const uint32_t thread = local_id().x, part = group_id().x, row = group_id().y, first = part * plan.part_size;
  const uint32_t count = std::min(plan.part_size, plan.length - first);
  const size_t offset = size_t{row} * plan.length + first;
  const auto for_each_strip = [&](auto visit) {
    for (uint32_t start = 0; start < count; start += stretch_size) {
      const Strip strip = own_strip(start, count);
      visit(strip, load<float, f16, bf16>(strip, from, plan.from, plan.aligned, offset));
    }
  };

  Extremes found;
  float* const row_ranges = ranges.data() + size_t{row} * plan.parts * 2;
  if (plan.parts == 1 || plan.only_measures) {
    for_each_strip([&](Strip, const Reals& values) {
      ops::unrolled<strip_size>([&](uint32_t i) { found.add(values[i], values[i]); });
    });
  } else {
    for (uint32_t i = thread; i < plan.parts; i += quantize_threads)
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
  for_each_strip([&](Strip strip, const Reals& values) {
    strip.store(to.data() + offset, plan.aligned, quantized(values, by, plan.to));
  });
}
