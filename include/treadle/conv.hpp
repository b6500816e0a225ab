// Convolutions of signals and images: result = activation(convolution + bias) + residual.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <treadle/activation.hpp>
#include <treadle/commands.hpp>
#include <treadle/family.hpp>
#include <treadle/window.hpp>

namespace treadle {

/// The options of a convolution. Its tensors may be left out, and have the input's type.
struct ConvOptions {
  Window window{};
  /// An element for each output channel.
  Tensor bias{};
  Activation activation = Activation::none;
  /// Broadcast to the output's shape. It may be the output itself.
  Tensor residual{};
  /// Adds the residual before the activation, as ResNet does.
  bool residual_first = false;
  /// For a transposed convolution: how many outputs are added at the end of each spatial axis.
  Dims output_padding{};
  /// One of `variants()`, in place of the library's choice.
  std::string variant{};
};

/// How the weights of a convolution connect its channels.
struct FilterOptions {
  /// Into how many runs the channels are cut. A run of outputs sees one run of inputs.
  int64_t groups = 1;
  /// Whether the convolution is the transposed one, which spreads each input over a window of outputs.
  bool transposed = false;
};

/// A convolution's weights, as `Conv::prepare` lays them out for one device. Copies share the memory.
class ConvWeights {
 public:
  /// No weights.
  ConvWeights() = default;
  /// That of the tensor that they were made from.
  const Dims& shape() const { return shape_; }
  const FilterOptions& options() const { return options_; }

 private:
  friend class Conv;
  Tensor packed_;
  Dims shape_;
  FilterOptions options_;
  bool direct_ = false;
};

/// Convolutions of f32, f16 and bf16 over one or two axes, summed in f32. They are fastest on dense tensors with the
/// channels last and prepared weights.
class Conv : public Family {
 public:
  using Family::Family;

  /// Copies weights into the layout that this device reads fastest. In either image layout they are [outputs, inputs /
  /// groups, height, width], or [inputs, outputs / groups, height, width] if transposed; a signal's have no height.
  ConvWeights prepare(Commands& commands, const Tensor& weights, const FilterOptions& options = {}) const;

  /// Records the convolution of `x`, whose axes `options.window.layout` orders.
  Tensor convolve(Commands& commands, const ConvOptions& options, const Tensor& x, const ConvWeights& weights,
                  const Tensor& out = {}) const;
  /// The same with weights that are prepared on each call.
  Tensor convolve(Commands& commands, const ConvOptions& options, const Tensor& x, const Tensor& weights,
                  const FilterOptions& filter = {}, const Tensor& out = {}) const;

  /// The variants that this device has for a type. Prepared weights suit either `direct` or the others.
  std::vector<std::string> variants(DType type, bool transposed = false) const;
};

}  // namespace treadle
