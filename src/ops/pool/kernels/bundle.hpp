// The channels of one output pixel that a thread computes.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <treadle/ops/extremes.hpp>
#include <treadle/ops/vectors.hpp>

#include "ops/pool/kernels/plan.hpp"

namespace treadle::pooling {

/// `value` as a `T`. Integers are rounded to the nearest, and saturate.
template <class T>
T narrowed(float value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr float lowest = std::numeric_limits<T>::lowest(), highest = std::numeric_limits<T>::max();
    return static_cast<T>(std::rint(value > lowest ? std::min(value, highest) : lowest));
  } else {
    return static_cast<T>(value);
  }
}

/// A few channels, which share the work of finding their neighbours. With `Packed` they are one aligned vector.
template <class T, bool Packed>
struct Bundle {
  static constexpr uint32_t size = bundle_size(sizeof(T));
  using Values = vec<float, size>;

  const Pixels& pixels;
  /// The first channel's offset in the output and, at row and column zero, in the input.
  int64_t out, in;
  uint32_t row, column;
  /// The channels from the first to the end, and from one of the bundle's to the next.
  uint32_t left, step;
  /// From one channel to the next, in the input and the output.
  int64_t in_stride = pixels.channel_stride, out_stride = pixels.out_channel_stride;

  /// Reads them at a pixel of the input. The first stands in for those past the end.
  Values load(const T* x, uint32_t y_at, uint32_t x_at) const {
    const T* first = x + (in + y_at * pixels.row_stride + x_at * pixels.column_stride);
    if constexpr (Packed) return vec_cast<float>(ops::load_vector<size>(first));
    return make_vec<float, size>([&](uint32_t i) {
      if (target::has(Feature::cpu)) return i * step < left ? static_cast<float>(first[i * step * in_stride]) : 0;
      return static_cast<float>(first[(i < left ? i : 0) * in_stride]);
    });
  }

  /// Writes `value(i)` for each, to a tensor that has the output's strides.
  template <class U>
  void store_each(U* y, auto value) const {
    ops::unrolled<size>([&](uint32_t i) {
      if (Packed || i * step < left) y[out + i * step * out_stride] = value(i);
    });
  }

  void store(T* y, const Values& values) const {
    const auto value = [&](uint32_t i) { return narrowed<T>(values[i]); };
    if constexpr (Packed) return ops::store_vector(y + out, make_vec<T, size>(value));
    store_each(y, value);
  }
};

/// Calls `visit` with each `Bundle` that this thread has.
template <class T>
void with_bundle(const Pixels& pixels, auto visit) {
  const bool cpu = target::has(Feature::cpu);
  const uint32_t number = cpu ? group_id().x * (threads / subgroup::size()) + subgroup::id() : thread_id().x;
  if (number >= pixels.count) return;
  const std::array<int64_t, 5> own = pixels.walk.offsets(number);
  const uint32_t row = own[2], column = own[3], left = pixels.channels - own[4];
  if (!cpu && pixels.spread == Spread::vectors)
    return visit(Bundle<T, true>{pixels, own[0], own[1], row, column, left, 1});
  if (!cpu) return visit(Bundle<T, false>{pixels, own[0], own[1], row, column, left, 1});

  // A call for each spread lets the compiler see what the lanes share.
  const uint32_t lane = subgroup::lane();
  if (pixels.spread == Spread::columns) {
    if (column + lane < pixels.columns)
      visit(Bundle<T, false>{pixels, own[0] + lane * pixels.out_column_stride, own[1], row, column + lane, left, 1});
    return;
  }
  const uint32_t lanes = subgroup::size(), span = bundle_size(sizeof(T)) * lanes;
  for (uint32_t done = 0; done < std::min(left, cpu_bundles * span); done += span) {
    const uint32_t rest = left - done;
    const int64_t channel = int64_t{done} + lane;
    // Whole vectors need no masks.
    if (std::same_as<T, float> && pixels.channel_stride == 1 && pixels.out_channel_stride == 1 &&
        std::min(rest, span) % lanes == 0)
      visit(Bundle<T, false>{pixels, own[0] + channel, own[1] + channel, row, column, rest, lanes, 1, 1});
    else if (lane < rest)
      visit(Bundle<T, false>{pixels, own[0] + channel * pixels.out_channel_stride,
                             own[1] + channel * pixels.channel_stride, row, column, rest - lane, lanes});
  }
}

}  // namespace treadle::pooling

/// Makes `kernels::name_f32` and so on from a kernel template.
#define TREADLE_FOR_IMAGE_TYPES(name, kernel)              \
  TREADLE_INSTANTIATE(name##_f32, kernel<float>);          \
  TREADLE_INSTANTIATE(name##_f16, kernel<treadle::f16>);   \
  TREADLE_INSTANTIATE(name##_bf16, kernel<treadle::bf16>); \
  TREADLE_INSTANTIATE(name##_i8, kernel<int8_t>);          \
  TREADLE_INSTANTIATE(name##_u8, kernel<uint8_t>)
