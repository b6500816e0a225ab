// Resampling by the nearest neighbour, by the four round it, and by wider filters.
#include "ops/pool/kernels/bundle.hpp"

namespace treadle::pooling {

/// An output's place along one axis: the input at or before it, and how far past that it lies.
struct Place {
  Place(const Sampling& axis, uint32_t output) : last(static_cast<int32_t>(axis.input - 1)) {
    const int64_t place = axis.place(output);
    whole = static_cast<int32_t>(place >> 32);
    fraction = static_cast<float>(static_cast<uint32_t>(place) >> 8) * 0x1p-24F;
    outside = (place < axis.lowest) | (place > axis.highest);
  }

  /// The input that stands `distance` past `whole`, where the edges repeat.
  uint32_t neighbour(int32_t distance) const { return std::max(std::min(whole + distance, last), 0); }

  int32_t last, whole;
  float fraction;
  bool outside;
};

/// The share of that neighbour, before the shares are made to sum to one.
inline float weight_of(const Resampling& plan, const Sampling& axis, const Place& place, int32_t distance) {
  if (plan.excludes_outside != 0 && static_cast<uint32_t>(place.whole + distance) >= axis.input) return 0;
  const float d = std::fabs(static_cast<float>(distance) - place.fraction) * axis.squeeze, a = plan.cubic_coefficient;
  if (plan.filter != Filter::cubic) return std::max(1 - d, 0.F);
  return d < 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

/// The weighted mean of `value(input)` along one axis. A neighbour with no weight is not read, so its NaN stays out.
auto filtered(const Resampling& plan, const Sampling& axis, const Place& place, auto value) {
  decltype(value(0)) sum{};
  float total = 0;
  const auto reach = static_cast<int32_t>(axis.reach);
  for (int32_t distance = 1 - reach; distance <= reach; ++distance) {
    const float weight = weight_of(plan, axis, place, distance);
    if (weight != 0) sum += value(place.neighbour(distance)) * weight;
    total += weight;
  }
  return sum * (1 / total);
}

/// The same for two neighbours, whose loads are under way together.
auto blended(const Place& place, auto value) {
  const bool between = place.fraction != 0;
  const auto near = value(place.neighbour(0)), far = value(place.neighbour(between));
  // Two halves of one neighbour keep an infinity from meeting a weight of zero.
  const float weight = between ? place.fraction : 0.5F;
  return near * (1 - weight) + far * weight;
}

template <class T>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(threads) void resize(const Pixels& pixels, const Resampling& plan,
                                                                    std::span<const T> x, std::span<T> y) {
  with_bundle<T>(pixels, [&]<class Own>(const Own& bundle) {
    const Place down(plan.y, bundle.row), across(plan.x, bundle.column);
    const auto along_row = [&](uint32_t row) {
      return [&, row](uint32_t at) { return bundle.load(x.data(), row, at); };
    };
    typename Own::Values result;
    if (down.outside | across.outside)
      result = splat<Own::size>(plan.extrapolation);
    else if (plan.filter == Filter::nearest)
      result = along_row(down.neighbour(0))(across.neighbour(0));
    else if (plan.filter == Filter::linear)
      result = blended(down, [&](uint32_t row) { return blended(across, along_row(row)); });
    else
      result =
          filtered(plan, plan.y, down, [&](uint32_t row) { return filtered(plan, plan.x, across, along_row(row)); });
    bundle.store(y.data(), result);
  });
}

}  // namespace treadle::pooling

TREADLE_FOR_IMAGE_TYPES(treadle_resize, treadle::pooling::resize);
