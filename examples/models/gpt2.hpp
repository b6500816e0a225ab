// GPT-2, with a cache of keys and values.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>

#include "layers.hpp"

namespace models {

/// Continues a text, a token at a time.
class Gpt2 {
 public:
  Gpt2(Weights& weights, const nlohmann::json& config, treadle::WeightFormat format)
      : device_(weights.device),
        attention_(device_, weights.mode),
        width_(config.at("n_embd")),
        heads_(checked_heads(config.at("n_head"), width_)),
        context_(config.at("n_positions")),
        words_(weights.get("wte.weight", {config.at("vocab_size").get<int64_t>(), width_})),
        positions_(weights.get("wpe.weight", {context_, width_})),
        last_norm_(weights, "ln_f", width_, config.at("layer_norm_epsilon")),
        score_(weights, words_, {}) {
    // GPT-2 stores its matrices as [inputs, outputs].
    const auto linear = [&](const std::string& name, int64_t inputs, int64_t outputs) {
      return Linear(weights, weights.get(name + ".weight", {inputs, outputs}).transposed(),
                    weights.get(name + ".bias", {outputs}), format);
    };
    for (int i = 0; i < config.at("n_layer"); ++i) {
      const std::string name = "h." + std::to_string(i);
      layers_.push_back({
          .project = linear(name + ".attn.c_attn", width_, 3 * width_),
          .mix = linear(name + ".attn.c_proj", width_, width_),
          .widen = linear(name + ".mlp.c_fc", width_, 4 * width_),
          .narrow = linear(name + ".mlp.c_proj", 4 * width_, width_),
          .attention_norm = LayerNorm(weights, name + ".ln_1", width_, config.at("layer_norm_epsilon")),
          .inner_norm = LayerNorm(weights, name + ".ln_2", width_, config.at("layer_norm_epsilon")),
          .keys = Tensor(device_, weights.type, {heads_, context_, width_ / heads_}),
          .values = Tensor(device_, weights.type, {heads_, context_, width_ / heads_}),
      });
    }
  }

  /// Records the scores, in f32, of the token that follows `tokens`. They lie at `positions`, and join the cache.
  Tensor forward(Commands& commands, const Tensor& tokens, const Tensor& positions) const {
    const Tensor x = gather_.gather(commands, {}, words_, tokens);
    elementwise_.binary(commands, treadle::Binary::add, x, gather_.gather(commands, {}, positions_, positions), x);
    const treadle::Counts length = treadle::Counts(positions.select(0, -1)) + 1;
    const Tensor normed(device_, x.type(), x.shape()), context(device_, x.type(), x.shape());
    Tensor qkv, inner;  // made by the first layer, and used again by the others
    for (const Layer& layer : layers_) {
      qkv = layer.project(commands, {}, layer.attention_norm(commands, x, {}, normed), qkv);
      attention_.attend(commands,
                        {.causal = true,
                         .key_lengths = length,
                         .new_keys = heads_of(qkv, heads_, 1, 3),
                         .new_values = heads_of(qkv, heads_, 2, 3)},
                        heads_of(qkv, heads_, 0, 3), layer.keys, layer.values, heads_of(context, heads_));
      layer.mix(commands, {.residual = x}, context, x);
      inner = layer.widen(commands, {.activation = treadle::Activation::gelu_tanh},
                          layer.inner_norm(commands, x, {}, normed), inner);
      layer.narrow(commands, {.residual = x}, inner, x);
    }
    return score_(commands, {.type = treadle::DType::f32}, last_norm_(commands, x.select(0, -1)));
  }

  /// Gives `next` the likeliest token after `prompt`, and so on until it returns false or the context is full.
  void generate(const std::vector<int32_t>& prompt, const std::function<bool(int32_t)>& next) const {
    const int64_t length = std::ssize(prompt);
    if (length == 0 || length > context_)
      throw treadle::Unsupported("the prompt", "a length", "1 to " + std::to_string(context_) + " tokens",
                                 std::to_string(length));
    auto first = device_.record(), step = device_.record();
    const Tensor all = elementwise_.range(first, treadle::DType::i32, 0, length);
    const Tensor token = reduce_.argmax(first, {.keep_dims = true}, forward(first, device_.upload(prompt), all));
    // A step reads its token and position from the device, so it is recorded once.
    const Tensor position = all.slice(0, length - 1, 1);
    elementwise_.binary(step, treadle::Binary::add, position, 1, position);
    reduce_.argmax(step, {.keep_dims = true}, forward(step, token, position), token);
    for (int64_t at = length; at <= context_; ++at)
      if (!next(static_cast<int32_t>(result_of<int64_t>(at == length ? first : step, token)[0]))) return;
  }

 private:
  struct Layer {
    Linear project, mix, widen, narrow;
    LayerNorm attention_norm, inner_norm;
    Tensor keys, values;
  };

  treadle::Device device_;
  treadle::Attention attention_;
  treadle::Elementwise elementwise_{device_};
  treadle::Gather gather_{device_};
  treadle::Reduce reduce_{device_};
  int64_t width_, heads_, context_;
  Tensor words_, positions_;
  LayerNorm last_norm_;
  Linear score_;
  std::vector<Layer> layers_;
};

}  // namespace models
