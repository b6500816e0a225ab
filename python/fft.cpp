// Fft, for Python.
#include <treadle/fft.hpp>

#include "core/operation.hpp"

namespace treadle::python {

template <>
inline constexpr std::string_view choices<FftNorm> = "backward ortho forward";

namespace {

/// One of `fft`, `ifft`, `rfft` and `irfft`, with its kin of more axes.
struct Kind {
  const char *name, *summary;
  bool real, inverse;

  Complex run(const Fft& fft, Commands& commands, FftOptions options, const Complex& x, const Tensor& out) const {
    if (real && x.is_complex != inverse) throw ShapeError(name, "x", inverse ? "must be complex" : "cannot be complex");
    options.inverse = inverse, options.from_real = !x.is_complex;
    return {real ? fft.real(commands, options, x, out) : fft.complex(commands, options, x, out), !(real && inverse)};
  }
};

void define_kind(const Kind& kind) {
  const std::string name = std::string("fft.") + kind.name, summary = kind.summary;
  define(name + "(x, n=None, axis=-1, norm='backward')", summary + ", along one axis.",
         [kind](const Fft& fft, Commands& commands, const Complex& x, std::optional<int64_t> n, int64_t axis,
                std::optional<FftNorm> norm, const Variant& variant, const Out& out) {
           FftOptions options{.axes = {axis}, .norm = norm.value_or(FftNorm::backward), .variant = variant};
           if (n) options.lengths = {*n};
           return kind.run(fft, commands, options, x, out);
         });
  const auto several = [kind](const Fft& fft, Commands& commands, const Complex& x, const std::optional<Dims>& s,
                              const std::optional<Dims>& axes, std::optional<FftNorm> norm, const Variant& variant,
                              const Out& out) {
    FftOptions options{.axes = axes.value_or(Dims()),
                       .lengths = s.value_or(Dims()),
                       .norm = norm.value_or(FftNorm::backward),
                       .variant = variant};
    for (size_t left = axes ? 0 : s ? s->size() : x.rank() - x.is_complex; left > 0; --left)
      options.axes.push_back(-static_cast<int64_t>(left));
    return kind.run(fft, commands, options, x, out);
  };
  define(name + "2(x, s=None, axes=(-2, -1), norm='backward')", summary + ", along two axes.", several);
  define(name + "n(x, s=None, axes=None, norm='backward')", summary + ", along several axes: by default, all.",
         several);
  define_variants(name + " " + name + "2 " + name + "n()", [](const Fft& fft) { return fft.variants(); });
}

const Registration fft_operations([] {
  define_kind({"fft", "The discrete Fourier transform", false, false});
  define_kind({"ifft", "The inverse Fourier transform", false, true});
  define_kind({"rfft", "The first half of a real signal's spectrum", true, false});
  define_kind({"irfft", "The real signal with this first half of a spectrum", true, true});
});

}  // namespace
}  // namespace treadle::python
