// Pooling of signals and images. docs/library/pool.md is the manual.
#pragma once

#include <treadle/family.hpp>
#include <treadle/window.hpp>

namespace treadle {

/// The windows of a pooling.
struct PoolOptions {
  /// The window's taps along each spatial axis, or one number for all of them.
  Dims size;
  Window window{};
  /// Keeps a last window that hangs over the padding, if it starts before the input's end.
  bool ceil_mode = false;
  /// Whether an average counts the padding as zeros, and does not leave it out.
  bool count_padding = false;
};

/// The greatest element of each window, and where it was.
struct Peaks {
  Tensor values;
  /// `row * width + column` in its image, as i64: the first of equals, and -1 for a window of padding alone.
  Tensor positions;
};

/// Pooling of f32, f16 and bf16, and max pooling of i8 and u8 too. A result depends on its own window alone.
class Pool : public Family {
 public:
  using Family::Family;

  /// The greatest element of each window, or NaN if it has one. Padding never wins.
  Tensor max(Commands& commands, const PoolOptions& options, const Tensor& x, const Tensor& out = {}) const;
  /// The same with positions.
  Peaks peaks(Commands& commands, const PoolOptions& options, const Tensor& x, const Peaks& out = {}) const;
  /// The mean of each window.
  Tensor average(Commands& commands, const PoolOptions& options, const Tensor& x, const Tensor& out = {}) const;

  /// Over all spatial axes, of which there may be any number. Each is left with one position.
  Tensor global_max(Commands& commands, ImageLayout layout, const Tensor& x, const Tensor& out = {}) const;
  Tensor global_average(Commands& commands, ImageLayout layout, const Tensor& x, const Tensor& out = {}) const;
};

}  // namespace treadle
