// Fft: its checks, and how several axes, other lengths and real signals become transforms of lines.
#include <cmath>

#include <treadle/fft.hpp>

#include "ops/common/enums.hpp"
#include "ops/fft/lines.hpp"

namespace treadle {
namespace {

using namespace ops::fft;

/// Bluestein's roots are of twice the order, and four times their index must fit in a word.
constexpr int64_t longest_transform = int64_t{1} << 28;

/// A checked call. Shapes here leave out the axis of real and imaginary parts.
class Job {
 public:
  Job(const ops::Call& call, Tables& tables, const FftOptions& options, bool real)
      : call_(call), tables_(tables), options_(options), real_(real) {}

  Tensor run(const Tensor& x, const Tensor& out) {
    const bool from_real = real_ ? !options_.inverse : options_.from_real, to_real = real_ && options_.inverse;
    call_.input("x", x, {&f32, 1});
    if (!from_real)
      call_.require(x.rank() > 0 && x.shape().back() == 2, "x", "has shape {}, but a complex tensor's last axis is 2",
                    x.shape().text());
    find_lengths(from_real ? x.shape() : x.shape().part(0, x.rank() - 1), to_real);
    Dims spectrum = signal_;
    if (real_) spectrum[axes_.back()] = signal_[axes_.back()] / 2 + 1;
    spectrum.push_back(2);
    call_.limit("points", signal_.product(), INT32_MAX);

    const auto record = [&](const Tensor& y) {
      Tensor from = fitted(x, from_real ? signal_ : spectrum);
      // The real axis is the first to be transformed, and the last to be transformed back.
      const Tensor work = to_real && axes_.size() > 1 ? call_.scratch(f32, spectrum) : y;
      for (size_t step = 0; step < axes_.size(); ++step) {
        const size_t index = options_.inverse ? step : axes_.size() - 1 - step;
        const Tensor& to = step + 1 == axes_.size() ? y : work;
        transform(axes_[index], real_ && index + 1 == axes_.size(), spectrum, from, to);
        from = to;
      }
    };
    return call_.write_dense(call_.output("out", out, f32, to_real ? signal_ : spectrum), {x}, record,
                             from_real || to_real ? ops::Call::InPlace::never : ops::Call::InPlace::if_same_view,
                             sizeof(Complex));
  }

 private:
  static constexpr DType f32 = DType::f32;

  void find_lengths(const Dims& shape, bool to_real) {
    const Dims& given = options_.lengths;
    call_.require(!options_.axes.empty(), "axes", "is empty");
    call_.require(given.empty() || given.size() == options_.axes.size(), "lengths", "has {} numbers, for {} axes",
                  given.size(), options_.axes.size());
    signal_ = shape;
    axes_ = call_.distinct_axes(options_.axes, shape.size());
    for (size_t i = 0; i < axes_.size(); ++i) {
      const int64_t axis = axes_[i];
      if (to_real && i + 1 == axes_.size()) signal_[axis] = 2 * (shape[axis] - 1);
      if (!given.empty()) signal_[axis] = given[i];
      call_.require(signal_[axis] > 0, given.empty() ? "x" : "lengths", "gives a transform of {} points along axis {}",
                    signal_[axis], axis);
      call_.limit("points along an axis", signal_[axis], longest_transform);
    }
  }

  /// `x`, dense and aligned, and cut or padded with zeros to `shape`.
  Tensor fitted(Tensor x, const Dims& shape) const {
    for (int64_t axis : axes_) x = x.slice(axis, 0, std::min(x.extent(axis), shape[axis]));
    return call_.zero_padded(x, shape, sizeof(Complex));
  }

  void transform(size_t axis, bool real, const Dims& spectrum, const Tensor& x, const Tensor& y) const {
    const auto count = [&](size_t first, size_t last) {
      return static_cast<uint32_t>(spectrum.part(first, last).product());
    };
    const Lines lines{call_, tables_, options_.variant, count(0, axis), count(axis + 1, signal_.size())};
    auto length = static_cast<uint32_t>(signal_[axis]);
    const bool inverse = options_.inverse, divides = options_.norm == (inverse ? FftNorm::backward : FftNorm::forward);
    const auto scale = static_cast<float>(options_.norm == FftNorm::ortho ? 1 / std::sqrt(length)
                                          : divides                       ? 1.0 / length
                                                                          : 1);
    const Complex sign{1, inverse ? -1.F : 1.F};
    End from{x, {.count = length, .scale = sign}}, to{y, {.count = length, .scale = sign * scale}};
    from.side.real = !real && x.rank() == signal_.size();
    if (real) {
      Side &signal = (inverse ? to : from).side, &half = (inverse ? from : to).side;
      half.count = length / 2 + 1;
      if (length % 2 == 0 && lines.inner == 1) {
        // Pairs of real points pass for complex ones, which halves the work.
        signal.count = length /= 2;
        half.edge = {inverse ? Edge::Kind::join : Edge::Kind::split, length, Roots::of(2 * length)};
        if (!inverse) half.scale /= 2;
      } else {
        signal.real = true;
        if (inverse) half.edge = {Edge::Kind::mirror, length};
      }
    }
    lines.transform(length, std::move(from), to);
  }

  const ops::Call& call_;
  Tables& tables_;
  const FftOptions& options_;
  bool real_;
  /// The axes, counted from the first, and the signal's shape with the transforms' lengths.
  Dims axes_, signal_;
};

Tensor run(const char* name, const Fft& fft, Tables& tables, Commands& commands, const FftOptions& options, bool real,
           const Tensor& x, const Tensor& out) {
  const ops::Call call(name, fft, commands);
  ops::check_enum(call, "norm", options.norm);
  if (!options.variant.empty()) call.check_variant(options.variant, fft.variants());
  return Job(call, tables, options, real).run(x, out);
}

}  // namespace

Fft::Fft(const Device& device, Mode mode) : Family(device, mode), tables_(std::make_shared<Tables>(device)) {}

std::vector<std::string> Fft::variants() const { return {"fewest_passes", "passes", "bluestein"}; }

Tensor Fft::complex(Commands& commands, const FftOptions& options, const Tensor& x, const Tensor& out) const {
  return run(options.inverse ? "ifft" : "fft", *this, *tables_, commands, options, false, x, out);
}

Tensor Fft::real(Commands& commands, const FftOptions& options, const Tensor& x, const Tensor& out) const {
  return run(options.inverse ? "irfft" : "rfft", *this, *tables_, commands, options, true, x, out);
}

}  // namespace treadle
