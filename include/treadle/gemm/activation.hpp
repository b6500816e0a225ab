// The built-in activations. Each is within 1e-6 of the true value, relative to its argument or to 1.
#pragma once

#include <cmath>
#include <numbers>

#include <treadle/activation.hpp>
#include <treadle/gemm/matrix.hpp>

namespace treadle::gemm {
namespace detail {

/// The standard normal distribution function, from formula 7.1.26 of Abramowitz and Stegun.
inline float normal_below(float x) {
  const float t = fast::reciprocal(1 + 0.3275911F / std::numbers::sqrt2_v<float> * std::fabs(x));
  const float series = 0.254829592F + t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F)));
  const float tail = 0.5F * t * series * fast::exp(-0.5F * x * x);
  return x < 0 ? tail : 1 - tail;
}

}  // namespace detail

/// Applies `activation` to a whole patch, so that the choice is made once.
template <size_t Rows, size_t Columns>
void activate(Activation activation, Patch<float, Rows, Columns>& values) {
  const auto transform = [&](auto function) {
    for_each_element<Rows, Columns>([&](uint32_t i, uint32_t j) { values[i][j] = function(values[i][j]); });
  };
  if (activation == Activation::none) return;
  if (activation == Activation::relu) return transform([](float x) { return x < 0 ? 0 : x; });
  if (activation == Activation::gelu) return transform([](float x) { return x * detail::normal_below(x); });
  // The rest are logistic curves, as (1 + tanh(u)) / 2 is 1 / (1 + exp(-2 u)).
  const bool gelu = activation == Activation::gelu_tanh, gated = activation != Activation::sigmoid;
  constexpr float gelu_slope = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  transform([&](float x) {
    const float argument = gelu ? x * (gelu_slope + gelu_slope * 0.044715F * x * x) : x;
    return (gated ? x : 1) * fast::reciprocal(1 + fast::exp(-argument));
  });
}

}  // namespace treadle::gemm
