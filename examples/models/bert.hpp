// BERT's encoder, which MiniLM shares.
#pragma once

#include <nlohmann/json.hpp>

#include "layers.hpp"

namespace models {

/// Turns tokens into a vector for each, or one for the whole text.
class Bert {
 public:
  Bert(Weights& weights, const nlohmann::json& config)
      : device_(weights.device),
        attention_(device_, weights.mode),
        width_(config.at("hidden_size")),
        heads_(checked_heads(config.at("num_attention_heads"), width_)),
        words_(weights.get("embeddings.word_embeddings.weight", {config.at("vocab_size").get<int64_t>(), width_})),
        positions_(weights.get("embeddings.position_embeddings.weight",
                               {config.at("max_position_embeddings").get<int64_t>(), width_})),
        first_norm_(weights, "embeddings.LayerNorm", width_, config.at("layer_norm_eps")) {
    if (config.at("hidden_act") != "gelu") throw treadle::Error("the model's activation is not gelu");
    // Every token is of the first type.
    const Tensor types =
        weights.get("embeddings.token_type_embeddings.weight", {config.at("type_vocab_size").get<int64_t>(), width_});
    auto commands = device_.record();
    elementwise_.binary(commands, treadle::Binary::add, positions_, types.select(0, 0), positions_);
    device_.submit(commands);

    const int64_t inner = config.at("intermediate_size");
    for (int i = 0; i < config.at("num_hidden_layers"); ++i) {
      const std::string name = "encoder.layer." + std::to_string(i);
      layers_.push_back({
          .project = join_projections(weights, name + ".attention.self."),
          .mix = Linear(weights, name + ".attention.output.dense", width_, width_),
          .widen = Linear(weights, name + ".intermediate.dense", width_, inner),
          .narrow = Linear(weights, name + ".output.dense", inner, width_),
          .attention_norm =
              LayerNorm(weights, name + ".attention.output.LayerNorm", width_, config.at("layer_norm_eps")),
          .output_norm = LayerNorm(weights, name + ".output.LayerNorm", width_, config.at("layer_norm_eps")),
      });
    }
  }

  /// Records the last hidden states, [length, width], of `tokens`.
  Tensor forward(Commands& commands, const Tensor& tokens) const {
    if (tokens.size() > positions_.extent(0))
      throw treadle::Unsupported("the text", "a length", "at most " + std::to_string(positions_.extent(0)) + " tokens",
                                 std::to_string(tokens.size()));
    Tensor x =
        first_norm_(commands, gather_.gather(commands, {}, words_, tokens), positions_.slice(0, 0, tokens.size()));
    const Tensor update(device_, x.type(), x.shape()), context(device_, x.type(), x.shape());
    Tensor qkv, inner;  // made by the first layer, and used again by the others
    for (const Layer& layer : layers_) {
      qkv = layer.project(commands, {}, x, qkv);
      attention_.attend(commands, {}, heads_of(qkv, heads_, 0, 3), heads_of(qkv, heads_, 1, 3),
                        heads_of(qkv, heads_, 2, 3), heads_of(context, heads_));
      layer.attention_norm(commands, layer.mix(commands, {}, context, update), x, x);
      inner = layer.widen(commands, {.activation = treadle::Activation::gelu}, x, inner);
      layer.output_norm(commands, layer.narrow(commands, {}, inner, update), x, x);
    }
    return x;
  }

  /// The mean of the last hidden states, scaled to a length of one.
  std::vector<float> embed(const std::vector<int32_t>& tokens) const {
    auto commands = device_.record();
    const Tensor states = forward(commands, device_.upload(tokens));
    const Tensor mean = reduce_.mean(commands, {.axes = treadle::Dims{0}, .type = treadle::DType::f32}, states);
    const Tensor length = reduce_.reduce(commands, treadle::Reduction::l2, {}, mean);
    return result_of<float>(commands, elementwise_.binary(commands, treadle::Binary::divide, mean, length));
  }

 private:
  struct Layer {
    Linear project, mix, widen, narrow;
    LayerNorm attention_norm, output_norm;
  };

  // Queries, keys and values come from one product.
  Linear join_projections(Weights& weights, const std::string& prefix) const {
    std::vector<float> weight, bias;
    for (const char* part : {"query", "key", "value"}) {
      std::ranges::copy(weights.values(prefix + part + ".weight", {width_, width_}), std::back_inserter(weight));
      std::ranges::copy(weights.values(prefix + part + ".bias", {width_}), std::back_inserter(bias));
    }
    return {weights, weights.upload(weight, {3 * width_, width_}), weights.upload(bias, {3 * width_})};
  }

  treadle::Device device_;
  treadle::Attention attention_;
  treadle::Elementwise elementwise_{device_};
  treadle::Gather gather_{device_};
  treadle::Reduce reduce_{device_};
  int64_t width_, heads_;
  Tensor words_, positions_;
  LayerNorm first_norm_;
  std::vector<Layer> layers_;
};

}  // namespace models
