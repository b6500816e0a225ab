// Resize: its checks, and where in the input each output lies.
#include <treadle/resize.hpp>

#include <cmath>

#include "ops/common/enums.hpp"
#include "ops/common/window.hpp"
#include "ops/pool/pixels.hpp"
#include "resizes.treadle.hpp"

namespace treadle {
namespace {

using namespace pooling;
using ops::Call;

/// Places, and a filter's reach beyond them, stay within 31 bits; and they are fine enough to tell a tie.
constexpr int64_t longest_axis = int64_t{1} << 26;

/// One spatial axis.
struct Stretch {
  int64_t input = 1, output = 1;
  /// The scale, and the output's extent before it is rounded.
  double scale = 1, span = 1;
  /// The crop, from 0 to 1.
  double start = 0, end = 1;
};

void scale_by(const Call& call, Stretch& axis, double scale, double rounding) {
  axis.scale = scale;
  axis.span = scale * static_cast<double>(axis.input);
  axis.output = static_cast<int64_t>(std::min(axis.span + rounding, 0x1p62));
  call.limit("positions along an axis", axis.output, longest_axis);
}

/// Gives `axes`, which have their inputs, the rest.
void stretch(const Call& call, const ResizeOptions& options, std::span<Stretch> axes) {
  const bool sized = !options.sizes.empty(), crops = options.coordinates == ResizeCoordinates::tf_crop_and_resize;
  const char* name = sized ? "sizes" : "scales";
  const size_t count = options.sizes.size() + options.scales.size();
  call.require(sized == options.scales.empty(), "sizes", "or scales must be given, and not both");
  call.require(count == 1 || count == axes.size(), name, "has {} numbers, but there are {} spatial axes", count,
               axes.size());
  call.require(sized || options.fit == ResizeFit::stretch, "fit", "needs sizes");
  call.require(options.region.empty() || (crops && options.region.size() == 2 * axes.size()), "region",
               "needs tf_crop_and_resize, and two numbers for each spatial axis");
  for (double bound : options.region)
    call.require(std::abs(bound) <= 8, "region", "holds {}, which is not from -8 to 8", bound);

  for (size_t i = 0; i < axes.size(); ++i) {
    Stretch& axis = axes[i];
    call.require(axis.input != 0, "x", "has an empty spatial axis");
    call.limit("positions along an axis", axis.input, longest_axis);
    const double given = sized ? static_cast<double>(options.sizes[i % count]) : options.scales[i % count];
    call.require(sized ? given >= 0 : given > 0, name, "holds {}", given);
    scale_by(call, axis, sized ? given / static_cast<double>(axis.input) : given, sized ? 0.5 : 0);
    if (sized) axis.span = given;
    if (!options.region.empty()) axis.start = options.region[i], axis.end = options.region[axes.size() + i];
  }
  if (options.fit == ResizeFit::stretch) return;
  const auto [least, most] = std::minmax(axes.front().scale, axes.back().scale);
  const double scale = options.fit == ResizeFit::not_larger ? least : most;
  for (Stretch& axis : axes) scale_by(call, axis, scale, 0.5);
}

/// The place of output zero, and the distance to the next.
std::pair<double, double> line_of(ResizeCoordinates coordinates, const Stretch& axis) {
  const auto input = static_cast<double>(axis.input);
  const double step = 1 / axis.scale, centred = (step - 1) / 2, crop = (axis.end - axis.start) * (input - 1);
  const bool lone = axis.output == 1;
  using enum ResizeCoordinates;
  switch (coordinates) {
    case half_pixel: return {centred, step};
    case half_pixel_symmetric: return {centred + input / 2 * (1 - static_cast<double>(axis.output) / axis.span), step};
    case pytorch_half_pixel: return {lone ? 0 : centred, step};
    case asymmetric: return {0, step};
    case align_corners: return {0, lone ? 0 : crop / static_cast<double>(axis.output - 1)};
    default: return {axis.start * (input - 1) + (axis.span == 1 ? crop / 2 : 0), lone ? 0 : crop / (axis.span - 1)};
  }
}

Sampling sampling_of(const ResizeOptions& options, const Stretch& axis) {
  const auto fixed = [](double value) { return static_cast<int64_t>(std::floor(value * 0x1p32)); };
  const auto [origin, step] = line_of(options.coordinates, axis);
  // More than the error of a place, so that one which is exactly a tie or an input falls on the side that is meant.
  const int64_t slack = 3 + (axis.input >> 18), half = fixed(0.5);
  const int64_t roundings[] = {half - slack, half + slack, slack, 2 * half - slack};
  const bool nearest = options.filter == ResizeFilter::nearest;
  const int64_t shift = nearest ? roundings[static_cast<size_t>(options.rounding)] : slack;
  const double squeeze = options.antialias ? std::min(axis.scale, 1.0) : 1;
  const double fine = step * 0x1p32 - std::floor(step * 0x1p32);
  Sampling result{.origin = fixed(origin) + shift,
                  .step = fixed(step),
                  .fine_step = static_cast<uint32_t>(std::min<int64_t>(fixed(fine), UINT32_MAX)),
                  .input = static_cast<uint32_t>(axis.input),
                  .reach = static_cast<uint32_t>(std::ceil((options.filter == ResizeFilter::cubic ? 2 : 1) / squeeze)),
                  .squeeze = static_cast<float>(squeeze)};
  if (options.coordinates == ResizeCoordinates::tf_crop_and_resize)
    result.lowest = shift - slack, result.highest = ((axis.input - 1) << 32) + shift + slack;
  return result;
}

Resampling resampling_of(const ResizeOptions& options, const Stretch& y, const Stretch& x) {
  Resampling plan{.y = sampling_of(options, y),
                  .x = sampling_of(options, x),
                  .filter = options.filter == ResizeFilter::cubic ? Filter::cubic : Filter::nearest,
                  .excludes_outside = options.exclude_outside,
                  .cubic_coefficient = options.cubic_coefficient,
                  .extrapolation = options.extrapolation};
  // Of two neighbours, leaving one out gives what repeating the other does.
  if (options.filter == ResizeFilter::linear)
    plan.filter = plan.y.reach == 1 && plan.x.reach == 1 ? Filter::linear : Filter::triangle;
  return plan;
}

}  // namespace

Tensor Resize::resize(Commands& commands, const ResizeOptions& options, const Tensor& x, const Tensor& out) const {
  const Call call("resize", *this, commands);
  call.input("x", x, image_types);
  ops::check_enum(call, "filter", options.filter);
  ops::check_enum(call, "coordinates", options.coordinates);
  ops::check_enum(call, "rounding", options.rounding);
  ops::check_enum(call, "fit", options.fit);
  call.require(!options.antialias || options.filter != ResizeFilter::nearest, "antialias",
               "needs a linear or cubic filter");
  ops::WindowGeometry geometry =
      ops::sweep_window(call, {.padding = Padding::same_upper, .layout = options.layout}, x, {});
  std::array axes{Stretch{geometry.y.input}, Stretch{geometry.x.input}};
  stretch(call, options, std::span(axes).last(geometry.axes));
  geometry.y.output = axes[0].output, geometry.x.output = axes[1].output;

  const Tensor result = call.output("out", out, x.type(), geometry.output_shape(geometry.channels));
  return call.write_apart(result, {&x, 1}, [&](const Tensor& y) {
    const Resampling plan = resampling_of(options, axes[0], axes[1]);
    deal(call, geometry.as_pixels(x), geometry.as_pixels(y), [&](const Pixels& pixels, uint64_t count) {
      commands.launch(kernel_for(TREADLE_IMAGE_KERNELS(treadle_resize), x), count, pixels, plan, x.elements(),
                      y.elements());
    });
  });
}

}  // namespace treadle
