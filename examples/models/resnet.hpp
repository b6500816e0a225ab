// ResNet with bottleneck blocks, such as ResNet-50.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "layers.hpp"

namespace models {

/// A convolution with the batch norm that follows it folded in.
class ConvNorm {
 public:
  ConvNorm(Weights& weights, const std::string& name, int64_t inputs, int64_t outputs, int64_t side, int64_t stride = 1)
      : conv_(weights.device, weights.mode),
        window_{.strides = {stride}, .pads = {side / 2}, .layout = treadle::ImageLayout::channels_last} {
    const treadle::Dims shape{outputs, inputs, side, side};
    const auto norm = [&](const char* part) { return weights.values(name + ".normalization." + part, {outputs}); };
    const auto scale = norm("weight"), mean = norm("running_mean"), variance = norm("running_var");
    auto taps = weights.values(name + ".convolution.weight", shape), bias = norm("bias");
    for (int64_t i = 0, each = inputs * side * side; i < outputs; ++i) {
      const float factor = scale[i] / std::sqrt(variance[i] + 1e-5F);
      for (float& tap : std::span(taps).subspan(i * each, each)) tap *= factor;
      bias[i] -= mean[i] * factor;
    }
    bias_ = weights.upload(bias, {outputs});
    auto commands = weights.device.record();
    weights_ = conv_.prepare(commands, weights.upload(taps, shape));
    weights.device.submit(commands).wait();
  }

  /// `activation(norm(convolution of x) + residual)`.
  Tensor operator()(Commands& commands, const Tensor& x, treadle::Activation activation,
                    const Tensor& residual = {}) const {
    return conv_.convolve(
        commands,
        {.window = window_, .bias = bias_, .activation = activation, .residual = residual, .residual_first = true}, x,
        weights_, residual);
  }

 private:
  treadle::Conv conv_;
  treadle::Window window_;
  treadle::ConvWeights weights_;
  Tensor bias_;
};

/// Gives each label a score for a photo.
class ResNet {
 public:
  /// The width and height of a photo.
  static constexpr int side = 224;

  ResNet(Weights& weights, const nlohmann::json& config)
      : device_(weights.device),
        type_(weights.type),
        stem_(weights, "embedder.embedder", 3, config.at("embedding_size"), 7, 2),
        score_(weights, "classifier.1", config.at("hidden_sizes").at(config.at("depths").size() - 1),
               std::ssize(config.at("id2label"))) {
    int64_t inputs = config.at("embedding_size");
    for (size_t stage = 0; stage < config.at("depths").size(); ++stage)
      for (int i = 0; i < config.at("depths").at(stage); ++i) {
        const std::string name = "encoder.stages." + std::to_string(stage) + ".layers." + std::to_string(i);
        const int64_t outputs = config.at("hidden_sizes").at(stage), inner = outputs / 4,
                      stride = i == 0 && stage > 0 ? 2 : 1;
        blocks_.push_back({.narrow = ConvNorm(weights, name + ".layer.0", inputs, inner, 1),
                           .mix = ConvNorm(weights, name + ".layer.1", inner, inner, 3, stride),
                           .widen = ConvNorm(weights, name + ".layer.2", inner, outputs, 1)});
        if (i == 0) blocks_.back().shortcut.emplace(weights, name + ".shortcut", inputs, outputs, 1, stride);
        inputs = outputs;
      }
  }

  /// Records the scores, [batch, labels], of `photos`, [batch, side, side, 3].
  Tensor forward(Commands& commands, const Tensor& photos) const {
    using enum treadle::Activation;
    const treadle::Window halving{.strides = {2}, .pads = {1}, .layout = treadle::ImageLayout::channels_last};
    Tensor x = pool_.max(commands, {.size = {3}, .window = halving}, stem_(commands, photos, relu));
    for (const Block& block : blocks_) {
      const Tensor shortcut = block.shortcut ? (*block.shortcut)(commands, x, none) : x;
      x = block.widen(commands, block.mix(commands, block.narrow(commands, x, relu), relu), relu, shortcut);
    }
    return score_(commands, {}, reduce_.mean(commands, {.axes = treadle::Dims{1, 2}}, x));
  }

  /// The `count` likeliest labels of one photo, each with its probability.
  std::vector<std::pair<int64_t, float>> classify(const std::vector<float>& pixels, int64_t count) const {
    auto commands = device_.record();
    const Tensor photo = elementwise_.cast(commands, type_, Tensor(device_.upload(pixels), {1, side, side, 3}));
    const Tensor scores = elementwise_.cast(commands, treadle::DType::f32, forward(commands, photo));
    const auto [shares, labels] = sort_.top_k(commands, {.k = count}, softmax_.softmax(commands, {}, scores));
    const std::vector<float> values = result_of<float>(commands, shares);
    std::vector<std::pair<int64_t, float>> best;
    for (int64_t label : labels.as<int64_t>().read().get()) best.emplace_back(label, values[best.size()]);
    return best;
  }

 private:
  struct Block {
    ConvNorm narrow, mix, widen;
    std::optional<ConvNorm> shortcut{};
  };

  treadle::Device device_;
  treadle::DType type_;
  treadle::Elementwise elementwise_{device_};
  treadle::Pool pool_{device_};
  treadle::Reduce reduce_{device_};
  treadle::Softmax softmax_{device_};
  treadle::Sort sort_{device_};
  ConvNorm stem_;
  Linear score_;
  std::vector<Block> blocks_;
};

}  // namespace models
