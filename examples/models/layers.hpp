// The layers that the models share.
#pragma once

#include <treadle/treadle.hpp>

#include "support/weights.hpp"

namespace models {

using treadle::Commands;
using treadle::Tensor;

/// `x * weight^T + bias`, with the weights in the form that the device likes best.
class Linear {
 public:
  /// `weight` is [outputs, inputs].
  Linear(const Weights& weights, const Tensor& weight, Tensor bias,
         treadle::WeightFormat format = treadle::WeightFormat::plain)
      : gemm_(weights.device, weights.mode), bias_(std::move(bias)) {
    auto commands = weights.device.record();
    weights_ = gemm_.pack(commands, weight, format);
    weights.device.submit(commands).wait();
  }
  Linear(Weights& weights, const std::string& name, int64_t inputs, int64_t outputs)
      : Linear(weights, weights.get(name + ".weight", {outputs, inputs}), weights.get(name + ".bias", {outputs})) {}

  Tensor operator()(Commands& commands, treadle::MatmulOptions options, const Tensor& x, const Tensor& out = {}) const {
    options.bias = bias_;
    return gemm_.linear(commands, options, x, weights_, out);
  }

 private:
  treadle::Gemm gemm_;
  treadle::GemmWeights weights_;
  Tensor bias_;
};

/// Layer norm over the last axis.
class LayerNorm {
 public:
  LayerNorm(Weights& weights, const std::string& name, int64_t width, float epsilon)
      : norm_(weights.device, weights.mode),
        options_{weights.get(name + ".weight", {width}), weights.get(name + ".bias", {width}), epsilon} {}

  /// The norm of `x + residual`.
  Tensor operator()(Commands& commands, const Tensor& x, const Tensor& residual = {}, const Tensor& out = {}) const {
    treadle::NormOptions options = options_;
    options.residual = residual;
    return norm_.layer_norm(commands, options, x, out);
  }

 private:
  treadle::Norm norm_;
  treadle::NormOptions options_;
};

/// Returns `heads`, or throws if a model's `width` does not divide into so many.
inline int64_t checked_heads(int64_t heads, int64_t width) {
  if (heads <= 0 || width % heads != 0)
    throw treadle::Error("the model's width of " + std::to_string(width) + " does not divide into " +
                         std::to_string(heads) + " heads");
  return heads;
}

/// A view of [tokens, parts * width] as [heads, tokens, head size], for one of the parts: queries, keys or values.
inline Tensor heads_of(const Tensor& x, int64_t heads, int64_t part = 0, int64_t parts = 1) {
  return x.reshaped({x.extent(0), parts, heads, -1}).select(1, part).transposed(0, 1);
}

/// The elements of a tensor of `T`, once `commands` have run.
template <class T>
std::vector<T> result_of(const Commands& commands, const Tensor& tensor) {
  commands.device().submit(commands);
  return tensor.as<T>().read().get();
}

}  // namespace models
