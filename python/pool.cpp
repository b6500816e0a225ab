// Binds `Pool` and `Resize`.
#include <treadle/pool.hpp>
#include <treadle/resize.hpp>

#include "window.hpp"

namespace treadle::python {

template <>
inline constexpr std::string_view choices<ResizeFilter> = "nearest linear cubic";
template <>
inline constexpr std::string_view choices<ResizeCoordinates> =
    "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric tf_crop_and_resize";
template <>
inline constexpr std::string_view choices<ResizeRounding> = "round_prefer_floor round_prefer_ceil floor ceil";
template <>
inline constexpr std::string_view choices<ResizeFit> = "stretch not_larger not_smaller";

namespace {

using Steps = std::optional<Dims>;
using Reals = std::optional<std::vector<double>>;

void define_pools(size_t axes) {
  const std::string suffix = std::to_string(axes) + "d", start = "(x, kernel_size, stride=None, padding=0, ";
  const auto define_max = [&](const std::string& name, std::string_view summary, auto run) {
    define(name + start + "dilation=1, ceil_mode=False, *, layout='channels_first')", summary,
           [=](const Pool& pool, Commands& commands, const Tensor& x, const Dims& size, const Steps& stride,
               const Pads& padding, const Dims& dilation, bool ceil_mode, ImageLayout layout, const Out& out) {
             require_spatial_axes("max_pool", x, axes);
             return run(pool, commands, {size, window_of(stride.value_or(size), padding, dilation, layout), ceil_mode},
                        x, out);
           });
  };
  define_max("max_pool" + suffix, "The greatest element of each window.",
             [](const Pool& pool, Commands& commands, const PoolOptions& options, const Tensor& x, const Out& out) {
               return pool.max(commands, options, x, out);
             });
  define_max("max_pool" + suffix + "_with_indices",
             "The greatest element of each window, and its position in its image.",
             [](const Pool& pool, Commands& commands, const PoolOptions& options, const Tensor& x, const Out& out) {
               const Peaks peaks = pool.peaks(commands, options, x, {out[0], out[1]});
               return std::pair(peaks.values, peaks.positions);
             });
  define(
      "avg_pool" + suffix + start + "ceil_mode=False, count_include_pad=True, *, dilation=1, layout='channels_first')",
      "The mean of each window.",
      [=](const Pool& pool, Commands& commands, const Tensor& x, const Dims& size, const Steps& stride,
          const Pads& padding, bool ceil_mode, bool count_padding, const Dims& dilation, ImageLayout layout,
          const Out& out) {
        require_spatial_axes("average_pool", x, axes);
        const Window window = window_of(stride.value_or(size), padding, dilation, layout);
        return pool.average(commands, {size, window, ceil_mode, count_padding}, x, out);
      });
}

const Registration pool_operations([] {
  define_pools(1);
  define_pools(2);
  define("global_max_pool(x, *, layout='channels_first')", "The greatest element of each channel of each image.",
         [](const Pool& pool, Commands& commands, const Tensor& x, ImageLayout layout, const Out& out) {
           return pool.global_max(commands, layout, x, out);
         });
  define("global_avg_pool(x, *, layout='channels_first')", "The mean of each channel of each image.",
         [](const Pool& pool, Commands& commands, const Tensor& x, ImageLayout layout, const Out& out) {
           return pool.global_average(commands, layout, x, out);
         });
  define(
      "resize(x, sizes=None, scales=None, mode='nearest', *, coordinates='half_pixel', rounding='round_prefer_floor', "
      "fit='stretch', antialias=False, exclude_outside=False, cubic_coefficient=-0.75, region=None, extrapolation=0, "
      "layout='channels_first')",
      "`x` with other extents along its spatial axes, as ONNX's `Resize` defines it.",
      [](const Resize& family, Commands& commands, const Tensor& x, const Steps& sizes, const Reals& scales,
         ResizeFilter filter, ResizeCoordinates coordinates, ResizeRounding rounding, ResizeFit fit, bool antialias,
         bool exclude_outside, float cubic_coefficient, const Reals& region, float extrapolation, ImageLayout layout,
         const Out& out) {
        const std::vector<double> none;
        return family.resize(
            commands,
            {sizes.value_or(Dims()), scales.value_or(none), filter, coordinates, rounding, fit, antialias,
             exclude_outside, cubic_coefficient, region.value_or(none), extrapolation, layout},
            x, out);
      });
});

}  // namespace
}  // namespace treadle::python
