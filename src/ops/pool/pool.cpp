// Pool: its checks, and the windows that its kernels take.
#include <treadle/pool.hpp>

#include <treadle/reduce.hpp>

#include "ops/common/enums.hpp"
#include "ops/common/window.hpp"
#include "ops/pool/pixels.hpp"
#include "pools.treadle.hpp"

namespace treadle {
namespace {

using namespace pooling;
using ops::Call;

Taps taps_of(const ops::WindowAxis& axis, bool count_padding) {
  const auto word = [](int64_t value) { return static_cast<uint32_t>(value); };
  return {.input = word(axis.input),
          .count = word(axis.taps),
          .stride = word(axis.stride),
          .dilation = word(axis.dilation),
          .before = word(axis.before),
          .counted_before = word(count_padding ? axis.before : 0),
          .counted = word(count_padding ? axis.before + axis.input + axis.after : axis.input)};
}

/// A checked call.
struct Pooling {
  Pooling(const Call& call, const PoolOptions& options, const Tensor& x, Summary summary) {
    call.input("x", x, summary == Summary::average ? std::span<const DType>(ops::float_types) : image_types);
    call.require(!options.size.empty(), "window", "has no size");
    const ops::Sweep sweep = options.ceil_mode ? ops::Sweep::overhanging : ops::Sweep::whole;
    geometry = ops::sweep_window(call, options.window, x, options.size, sweep);
    call.require(geometry.y.input != 0 && geometry.x.input != 0, "x", "has an empty spatial axis");
    shape = geometry.output_shape(geometry.channels);
    windows = {taps_of(geometry.y, options.count_padding), taps_of(geometry.x, options.count_padding), summary};
  }

  /// Records one of `kernels`, whose last parameters are `more`.
  void record(const Call& call, const ImageKernels& kernels, const Tensor& x, const Tensor& y,
              const auto&... more) const {
    deal(call, geometry.as_pixels(x), geometry.as_pixels(y), [&](const Pixels& pixels, uint64_t count) {
      call.commands().launch(kernel_for(kernels, x), count, pixels, windows, x.elements(), y.elements(), more...);
    });
  }

  ops::WindowGeometry geometry;
  Dims shape;
  Windows windows{};
};

Tensor summarise(const Call& call, const PoolOptions& options, Summary summary, const Tensor& x, const Tensor& out) {
  const Pooling pooling(call, options, x, summary);
  return call.write_apart(call.output("out", out, x.type(), pooling.shape), {&x, 1},
                          [&](const Tensor& y) { pooling.record(call, TREADLE_IMAGE_KERNELS(treadle_pool), x, y); });
}

Tensor reduce_images(const Call& call, const Family& family, Reduction reduction, ImageLayout layout, const Tensor& x,
                     const Tensor& out) {
  call.input("x", x, reduction == Reduction::mean ? std::span<const DType>(ops::float_types) : image_types);
  ops::check_enum(call, "layout", layout);
  if (x.rank() < 3)
    call.require(false, "x", "has shape {}, but must have a batch, channels and more axes", x.shape().text());
  Dims axes, shape = x.shape();
  for (size_t i = 2; i < x.rank(); ++i) {
    axes.push_back(static_cast<int64_t>(i - (layout == ImageLayout::channels_last)));
    call.require(std::exchange(shape[axes.back()], 1) != 0, "x", "has an empty spatial axis");
  }
  return Reduce(family.device(), family.mode())
      .reduce(call.commands(), reduction, {.axes = axes, .keep_dims = true}, x,
              call.output("out", out, x.type(), shape));
}

}  // namespace

Tensor Pool::max(Commands& commands, const PoolOptions& options, const Tensor& x, const Tensor& out) const {
  return summarise({"max_pool", *this, commands}, options, Summary::max, x, out);
}

Tensor Pool::average(Commands& commands, const PoolOptions& options, const Tensor& x, const Tensor& out) const {
  return summarise({"average_pool", *this, commands}, options, Summary::average, x, out);
}

Peaks Pool::peaks(Commands& commands, const PoolOptions& options, const Tensor& x, const Peaks& out) const {
  const Call call("max_pool", *this, commands);
  const Pooling pooling(call, options, x, Summary::max);
  call.limit("pixels in an image", pooling.geometry.y.input * pooling.geometry.x.input, INT32_MAX);
  Peaks result{call.output("out.values", out.values, x.type(), pooling.shape),
               call.output("out.positions", out.positions, DType::i64, pooling.shape)};
  call.require(!Call::clashes(result.values, {result.positions}), "out.positions", "overlaps out.values");
  call.write_dense(result.values, {x}, [&](const Tensor& values) {
    call.write_dense(result.positions, {x}, [&](const Tensor& positions) {
      pooling.record(call, TREADLE_IMAGE_KERNELS(treadle_peaks), x, values, positions.elements());
    });
  });
  return result;
}

Tensor Pool::global_max(Commands& commands, ImageLayout layout, const Tensor& x, const Tensor& out) const {
  return reduce_images({"global_max_pool", *this, commands}, *this, Reduction::max, layout, x, out);
}

Tensor Pool::global_average(Commands& commands, ImageLayout layout, const Tensor& x, const Tensor& out) const {
  return reduce_images({"global_average_pool", *this, commands}, *this, Reduction::mean, layout, x, out);
}

}  // namespace treadle
