// Max and average pooling.
#include "ops/pool/kernels/bundle.hpp"

namespace treadle::pooling {

/// The input that a tap reads. Those in the padding wrap round to numbers past the input's end.
inline uint32_t input_of(const Taps& taps, uint32_t output, uint32_t tap) {
  return output * taps.stride + tap * taps.dilation - taps.before;
}

/// Calls `visit(values, row, column)` for each tap that lies in the input, in order, and `end_row()` after each row.
template <uint32_t Batch>
void for_each_tap(const Windows& windows, const auto& bundle, const auto* x, auto visit, auto end_row) {
  for (uint32_t i = 0; i < windows.y.count; ++i) {
    const uint32_t row = input_of(windows.y, bundle.row, i);
    if (row >= windows.y.input) continue;
    for (uint32_t first = 0; first < windows.x.count; first += Batch) {
      const auto column = [&](uint32_t j) { return input_of(windows.x, bundle.column, first + j); };
      const auto inside = [&](uint32_t j) { return (first + j < windows.x.count) & (column(j) < windows.x.input); };
      std::array<decltype(bundle.load(x, 0, 0)), Batch> values{};
      ops::unrolled<Batch>([&](uint32_t j) {
        if (Batch > 1 || inside(j))
          values[j] = bundle.load(x, row, Batch > 1 ? std::min(column(j), windows.x.input - 1) : column(j));
      });
      ops::unrolled<Batch>([&](uint32_t j) {
        if (inside(j)) visit(values[j], row, column(j));
      });
    }
    end_row();
  }
}

/// The same with as many loads under way as suit the device: on a GPU, a row of the commonest windows.
void for_each_tap(const Windows& windows, const auto& bundle, const auto* x, auto visit, auto end_row) {
  if (target::has(Feature::cpu)) return for_each_tap<1>(windows, bundle, x, visit, end_row);
  for_each_tap<3>(windows, bundle, x, visit, end_row);
}

/// How many taps of an output count toward its average.
inline float counted(const Taps& taps, uint32_t output) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < taps.count; ++i) count += input_of(taps, output, i) + taps.counted_before < taps.counted;
  return static_cast<float>(count);
}

template <class T>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(threads) void pool(const Pixels& pixels, const Windows& windows,
                                                                  std::span<const T> x, std::span<T> y) {
  with_bundle<T>(pixels, [&]<class Own>(const Own& bundle) {
    using Values = typename Own::Values;
    Values result{};
    if (std::is_integral_v<T> || windows.summary == Summary::max) {
      result = splat<Own::size>(-INFINITY);
      const auto keep_greater = [&](const Values& values, uint32_t, uint32_t) {
        ops::unrolled<Own::size>([&](uint32_t i) { result[i] = ops::greatest(result[i], values[i]); });
      };
      for_each_tap(windows, bundle, x.data(), keep_greater, [] {});
    } else {
      // A sum for each row keeps the rounding of a large window small.
      Values sum{};
      for_each_tap(
          windows, bundle, x.data(), [&](const Values& values, uint32_t, uint32_t) { sum += values; },
          [&] { result += std::exchange(sum, {}); });
      result *= 1 / (counted(windows.y, bundle.row) * counted(windows.x, bundle.column));
    }
    bundle.store(y.data(), result);
  });
}

/// `positions` has the strides of `y`.
template <class T>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(threads) void peaks(const Pixels& pixels, const Windows& windows,
                                                                   std::span<const T> x, std::span<T> y,
                                                                   std::span<int64_t> positions) {
  with_bundle<T>(pixels, [&]<class Own>(const Own& bundle) {
    auto best = splat<Own::size>(-INFINITY);
    auto where = splat<Own::size>(int32_t{-1});
    const auto keep_greater = [&](const auto& values, uint32_t row, uint32_t column) {
      ops::unrolled<Own::size>([&](uint32_t i) {
        const bool wins = (where[i] < 0) | (!(values[i] <= best[i]) & !std::isnan(best[i]));
        best[i] = wins ? values[i] : best[i];
        where[i] = wins ? static_cast<int32_t>(row * windows.x.input + column) : where[i];
      });
    };
    for_each_tap<1>(windows, bundle, x.data(), keep_greater, [] {});
    bundle.store(y.data(), best);
    bundle.store_each(positions.data(), [&](uint32_t i) { return where[i]; });
  });
}

}  // namespace treadle::pooling

TREADLE_FOR_IMAGE_TYPES(treadle_pool, treadle::pooling::pool);
TREADLE_FOR_IMAGE_TYPES(treadle_peaks, treadle::pooling::peaks);
