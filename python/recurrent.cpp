// Recurrent layers, with ONNX's layouts.
#include <treadle/recurrent.hpp>

#include "core/operation.hpp"

namespace treadle::python {

template <>
inline constexpr std::string_view choices<Direction> = "forward reverse bidirectional";
template <>
inline constexpr std::string_view choices<GateFunction::Kind> =
    "sigmoid tanh relu affine leaky_relu thresholded_relu scaled_tanh hard_sigmoid elu softsign softplus";

namespace {

using Kinds = std::vector<GateFunction::Kind>;
using Numbers = std::vector<std::optional<float>>;

/// Defines a layer that takes the parameters that all share, and then those of type `Own`, which `fill` puts in place.
template <class... Own>
void define_layer(const std::string& name, const char* own, const char* summary, auto operation, auto fill) {
  define(name +
             "(x, w, r, bias=None, lengths=None, initial_h=None, *, direction='forward', activations=(), alphas=(), "
             "betas=(), clip=None, batch_first=False" +
             own + ")",
         summary,
         [=](const Recurrent& family, Commands& commands, const Tensor& x, const Tensor& w, const Tensor& r,
             const Tensor& bias, const Tensor& lengths, const Tensor& initial_h, Direction direction,
             const Kinds& kinds, const Numbers& alphas, const Numbers& betas, std::optional<float> clip,
             bool batch_first, Own... rest, const Out& out, const Variant& variant) {
           RecurrentOptions options{.bias = bias,
                                    .lengths = lengths,
                                    .initial_h = initial_h,
                                    .direction = direction,
                                    .clip = clip,
                                    .batch_first = batch_first,
                                    .variant = variant};
           if (std::max(alphas.size(), betas.size()) > kinds.size())
             throw ShapeError(name, "activations", "are fewer than their alphas or betas");
           for (size_t i = 0; i < kinds.size(); ++i)
             options.activations.push_back(
                 {kinds[i], i < alphas.size() ? alphas[i] : std::nullopt, i < betas.size() ? betas[i] : std::nullopt});
           fill(options, rest...);
           const auto [y, h, c] = (family.*operation)(commands, options, x, w, r, {out[0], out[1], out[2]});
           return c ? std::vector{y, h, c} : std::vector{y, h};
         });
}

const Registration recurrent_operations([] {
  define_layer("rnn", "", "A simple recurrent layer: every state, and the last.", &Recurrent::rnn,
               [](RecurrentOptions&) {});
  define_layer<bool>("gru", ", linear_before_reset=False", "A GRU: every state, and the last.", &Recurrent::gru,
                     [](RecurrentOptions& options, bool before) { options.linear_before_reset = before; });
  define_layer<const Tensor&, const Tensor&, bool>(
      "lstm", ", initial_c=None, peepholes=None, input_forget=False",
      "An LSTM: every state, the last state and the last cell.", &Recurrent::lstm,
      [](RecurrentOptions& options, const Tensor& initial_c, const Tensor& peepholes, bool input_forget) {
        options.initial_c = initial_c;
        options.peepholes = peepholes;
        options.input_forget = input_forget;
      });
  define_variants("rnn gru lstm()", [](const Recurrent& family) { return family.variants(); });
});

}  // namespace
}  // namespace treadle::python
