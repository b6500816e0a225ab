// Resampling of signals and images, as ONNX's `Resize` defines it. docs/library/pool.md is the manual.
#pragma once

#include <cstdint>
#include <vector>

#include <treadle/family.hpp>
#include <treadle/window.hpp>

namespace treadle {

/// How many neighbours along each axis make an output: one, two or four.
enum class ResizeFilter : uint8_t { nearest, linear, cubic };

/// Where in the input an output lies: ONNX's `coordinate_transformation_mode`.
enum class ResizeCoordinates : uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_crop_and_resize,
};

/// Which neighbour `nearest` takes.
enum class ResizeRounding : uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

/// Whether `sizes` are met exactly, or are bounds for an output with the input's proportions.
enum class ResizeFit : uint8_t { stretch, not_larger, not_smaller };

/// Give `sizes` or `scales`, with a number for each spatial axis or one for all of them.
struct ResizeOptions {
  Dims sizes{};
  std::vector<double> scales{};
  ResizeFilter filter = ResizeFilter::nearest;
  ResizeCoordinates coordinates = ResizeCoordinates::half_pixel;
  ResizeRounding rounding = ResizeRounding::round_prefer_floor;
  ResizeFit fit = ResizeFit::stretch;
  /// Widens a linear or cubic filter along an axis that shrinks, so that every input counts.
  bool antialias = false;
  /// Leaves out neighbours past the edge, and does not repeat the edge for them.
  bool exclude_outside = false;
  /// The cubic filter's slope at a distance of one.
  float cubic_coefficient = -0.75F;
  /// For `tf_crop_and_resize`: where the crop starts on each spatial axis and then where it ends, from 0 to 1.
  std::vector<double> region{};
  /// What such a crop gives outside the input.
  float extrapolation = 0;
  ImageLayout layout = ImageLayout::channels_first;
};

/// Resamples f32, f16, bf16, i8 and u8. A result depends on its own neighbours alone.
class Resize : public Family {
 public:
  using Family::Family;

  /// `x`, which has a batch, channels and one or two spatial axes, with other extents along those.
  Tensor resize(Commands& commands, const ResizeOptions& options, const Tensor& x, const Tensor& out = {}) const;
};

}  // namespace treadle
