// What the host tells the kernels that pool and resize.
#pragma once

#include <treadle/ops/walk.hpp>

namespace treadle::pooling {

/// The workgroup: four subgroups of a GPU, which leaves few threads idle at the end.
inline constexpr uint32_t threads = 128;

/// The channels that a thread holds: 16 bytes, but at most 8 sums.
constexpr uint32_t bundle_size(size_t element_bytes) { return element_bytes == 4 ? 4 : 8; }

/// The most bundles of one pixel that a CPU's thread takes in turn, so that it finds the pixel once.
inline constexpr uint32_t cpu_bundles = 8;

/// How the channels of the output's pixels are dealt to threads.
enum class Spread : uint32_t {
  /// Neighbouring threads take neighbouring columns.
  columns,
  /// They take neighbouring channels.
  channels,
  /// Likewise, and a GPU's thread moves its channels as one vector.
  vectors,
};

/// The pixels of an input and an output.
struct Pixels {
  /// Gives each thread, or on the CPU each subgroup, its offset in the output and that of its channel in the input,
  /// and then its row, column and channel.
  ops::Walk<5> walk;
  /// How many of those there are, and the output's extents.
  uint32_t count = 0, columns = 0, channels = 0;
  Spread spread = Spread::columns;
  /// The strides of the input, and of the output.
  int64_t row_stride = 0, column_stride = 0, channel_stride = 0, out_column_stride = 0, out_channel_stride = 0;
};

/// A window along one axis. Tap `t` of output `o` reads input `o * stride + t * dilation - before`.
struct Taps {
  uint32_t input, count, stride, dilation, before;
  /// A tap counts toward an average if its input, plus `counted_before`, is under `counted`.
  uint32_t counted_before, counted;
};

enum class Summary : uint32_t { max, average };

struct Windows {
  Taps y, x;
  Summary summary;
};

/// Where outputs lie along one axis of the input. Places have 32 bits on each side of the point.
struct Sampling {
  int64_t origin = 0, step = 0;
  /// The next 32 bits of the step.
  uint32_t fine_step = 0;
  uint32_t input = 1;
  /// Outside these places, the output is the extrapolation.
  int64_t lowest = INT64_MIN, highest = INT64_MAX;
  /// A filter takes `reach` neighbours on each side, at their distances times `squeeze`.
  uint32_t reach = 1;
  float squeeze = 1;

  int64_t place(uint32_t output) const {
    return origin + output * step + static_cast<int64_t>(uint64_t{output} * fine_step >> 32);
  }
};

/// `linear` has two neighbours along each axis, and `triangle` is the same filter at any width.
enum class Filter : uint32_t { nearest, linear, triangle, cubic };

struct Resampling {
  Sampling y, x;
  Filter filter;
  uint32_t excludes_outside;
  float cubic_coefficient, extrapolation;
};

}  // namespace treadle::pooling
