// The built-in functions of floats.
#include <treadle/gemm/activation.hpp>

#include "ops/elementwise/kernels/builtin.hpp"

namespace treadle::elementwise {

inline float activated(Activation activation, float x) {
  gemm::Patch<float, 1, 1> patch{{{x}}};
  gemm::activate<1, 1>(activation, patch);
  return patch[0][0];
}

inline float hard_sigmoid(float x, float slope, float offset) { return least(greatest(slope * x + offset, 0), 1); }

/// The functions of one float that are short, or that models spend time in. Any other code is a plain conversion.
inline void short_unary(const Task& task, const Operands<uint32_t, 1>& operands) {
  const auto map = [&](auto function) {
    operands.map([&](uint32_t x, uint32_t, uint32_t) { return as_word(function(as_float(x))); });
  };
  using enum Unary;
  switch (task.code) {
    case code(abs): return map([](float x) { return std::fabs(x); });
    case code(negative): return map([](float x) { return -x; });
    case code(sign): return map([](float x) { return x > 0 ? 1 : x < 0 ? -1 : x; });
    case code(square): return map([](float x) { return x * x; });
    case code(floor): return map([](float x) { return std::floor(x); });
    case code(ceil): return map([](float x) { return std::ceil(x); });
    case code(round): return map([](float x) { return std::rint(x); });
    case code(trunc): return map([](float x) { return std::trunc(x); });
    case code(isnan): return map([](float x) { return std::isnan(x); });
    case code(isinf): return map([](float x) { return std::isinf(x); });
    case code(isfinite): return map([](float x) { return std::isfinite(x); });
    case code(sqrt): return map([](float x) { return std::sqrt(x); });
    case code(rsqrt): return map([](float x) { return 1 / std::sqrt(x); });
    case code(exp): return map([](float x) { return std::exp(x); });
    case code(log): return map([](float x) { return std::log(x); });
    case code(tanh): return map([](float x) { return std::tanh(x); });
    case code(erf): return map([](float x) { return std::erf(x); });
    case code(relu): return map([](float x) { return activated(Activation::relu, x); });
    case code(sigmoid): return map([](float x) { return activated(Activation::sigmoid, x); });
    case code(silu): return map([](float x) { return activated(Activation::silu, x); });
    case code(gelu): return map([](float x) { return activated(Activation::gelu, x); });
    case code(gelu_tanh): return map([](float x) { return activated(Activation::gelu_tanh, x); });
    case code(leaky_relu): return map([&](float x) { return x < 0 ? task.alpha * x : x; });
    case code(thresholded_relu): return map([&](float x) { return x <= task.alpha ? 0 : x; });
    case code(hard_sigmoid): return map([&](float x) { return elementwise::hard_sigmoid(x, task.alpha, task.beta); });
    case code(hard_swish): return map([](float x) { return x * elementwise::hard_sigmoid(x, 1.0F / 6, 0.5F); });
    case code(Special::clip_float): return map([&](float x) { return least(greatest(x, task.alpha), task.beta); });
    default: return;
  }
}

inline void short_binary(const Task& task, const Operands<uint32_t, 2>& operands) {
  const auto map = [&](auto function) {
    operands.map([&](uint32_t x, uint32_t y, uint32_t) { return as_word(function(as_float(x), as_float(y))); });
  };
  using enum Binary;
  switch (task.code) {
    case code(add): return map([](float x, float y) { return x + y; });
    case code(subtract): return map([](float x, float y) { return x - y; });
    case code(multiply): return map([](float x, float y) { return x * y; });
    case code(divide): return map([](float x, float y) { return x / y; });
    case code(prelu): return map([](float x, float y) { return x < 0 ? x * y : x; });
    case code(minimum): return map(least);
    case code(maximum): return map(greatest);
    case code(equal): return map([](float x, float y) { return x == y; });
    case code(not_equal): return map([](float x, float y) { return x != y; });
    case code(less): return map([](float x, float y) { return x < y; });
    default: return map([](float x, float y) { return x <= y; });
  }
}

/// `fmod`, or the remainder or the quotient of a division that rounds down.
inline float divided(uint32_t step, float x, float y) {
  const float rest = std::fmod(x, y);
  if (step == code(Binary::fmod)) return rest;
  const bool short_by_one = rest != 0 && (rest < 0) != (y < 0);
  if (step == code(Binary::remainder)) return short_by_one ? rest + y : std::copysign(rest, y);
  const float whole = std::rint((x - rest) / y) - static_cast<float>(short_by_one);
  return y == 0 ? x / y : whole == 0 ? std::copysign(0.0F, x / y) : whole;
}

inline float long_function(const Task& task, float x, float y) {
  using enum Unary;
  switch (task.code) {
    case code(expm1): return std::expm1(x);
    case code(log1p): return std::log1p(x);
    case code(log2): return std::log2(x);
    case code(log10): return std::log10(x);
    case code(sin): return std::sin(x);
    case code(cos): return std::cos(x);
    case code(tan): return std::tan(x);
    case code(asin): return std::asin(x);
    case code(acos): return std::acos(x);
    case code(atan): return std::atan(x);
    case code(sinh): return std::sinh(x);
    case code(cosh): return std::cosh(x);
    case code(asinh): return std::asinh(x);
    case code(acosh): return std::acosh(x);
    case code(atanh): return std::atanh(x);
    case code(selu): return task.beta * (x > 0 ? x : task.alpha * std::expm1(x));
    case code(celu): return x > 0 ? x : task.alpha * std::expm1(x / task.alpha);
    case code(softplus):
    case code(mish): {
      const float soft = greatest(x, 0) + std::log1p(std::exp(-std::fabs(x)));
      return task.code == code(mish) ? x * std::tanh(soft) : soft;
    }
    case code(softsign): return x / (1 + std::fabs(x));
    case code(swish): return x * activated(Activation::sigmoid, task.alpha * x);
    case code(shrink): return std::fabs(x) <= task.alpha ? 0 : x < 0 ? x + task.beta : x - task.beta;
    case code(Binary::pow): return std::pow(x, y);
    case code(Binary::atan2): return std::atan2(x, y);
    default: return divided(task.code, x, y);
  }
}

/// The long functions have a kernel of their own, so that the others need not spare registers for them.
inline void long_functions(const Task& task, const Operands<uint32_t, 2>& operands) {
  // Angles that need no long reduction let a GPU take its sines and cosines side by side.
  namespace math = detail::math;
  const bool cosine = task.code == code(Unary::cos);
  bool small_angles = !target::has(Feature::cpu) && (cosine || task.code == code(Unary::sin));
  operands.elements.each(
      [&](uint32_t i) { small_angles &= std::fabs(as_float(operands.a[i])) <= math::small_angle_limit<float>(); });
  if (small_angles)
    return operands.map([&](uint32_t word, uint32_t, uint32_t) {
      const float x = as_float(word), value = math::sine_of(math::reduce_small_angle(std::fabs(x)), cosine ? 1 : 0);
      return as_word(cosine ? value : math::times_sign(value, x));
    });
  operands.loop([&](uint32_t x, uint32_t y) { return as_word(long_function(task, as_float(x), as_float(y))); });
}

}  // namespace treadle::elementwise

using namespace treadle::elementwise;
TREADLE_INSTANTIATE(treadle_unary_floats, built_in<uint32_t, 1, short_unary>);
TREADLE_INSTANTIATE(treadle_binary_floats, built_in<uint32_t, 2, short_binary, true>);
TREADLE_INSTANTIATE(treadle_long_floats, built_in<uint32_t, 2, long_functions>);
