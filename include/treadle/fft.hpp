// Discrete Fourier transforms. docs/library/fft.md is the manual.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <treadle/family.hpp>

namespace treadle {
namespace ops::fft {
class Tables;
}

/// Which direction is divided by the number of points, as in NumPy. `ortho` divides both by its square root.
enum class FftNorm : uint8_t { backward, ortho, forward };

/// What a transform covers, and which way it goes.
struct FftOptions {
  /// The axes to transform, not counting the one that holds real and imaginary parts.
  Dims axes{-1};
  /// The length of the transform along each, to which the input is cut or padded with zeros. By default, its own.
  Dims lengths;
  bool inverse = false;
  FftNorm norm = FftNorm::backward;
  /// The input holds only real parts, with no axis for them. `Fft::real` knows that from the direction.
  bool from_real = false;
  /// Forces one of `Fft::variants()`.
  std::string variant;
};

/// Transforms of any length. Tensors hold f32, and a complex one has a last axis of 2: real and imaginary parts.
class Fft : public Family {
 public:
  explicit Fft(const Device& device, Mode mode = Mode::fast);

  /// From complex to complex.
  Tensor complex(Commands& commands, const FftOptions& options, const Tensor& x, const Tensor& out = {}) const;
  /// From a real signal to the first `n / 2 + 1` points of its spectrum along the last of the axes or, with `inverse`,
  /// back. From `m` points the default length is `2 * (m - 1)`.
  Tensor real(Commands& commands, const FftOptions& options, const Tensor& x, const Tensor& out = {}) const;
  /// The algorithms that `FftOptions::variant` may name.
  std::vector<std::string> variants() const;

 private:
  std::shared_ptr<ops::fft::Tables> tables_;
};

}  // namespace treadle
