// Checks a convolution's arguments, and hands it to the kernels that suit its weights.
#include <algorithm>

#include "ops/common/broadcast.hpp"
#include "ops/common/enums.hpp"
#include "ops/conv/packing.hpp"
#include "ops/conv/variants.hpp"

namespace treadle {
namespace {

/// Kernels count a tensor's elements in 32 bits.
constexpr uint64_t most_elements = INT32_MAX;

conv::Filter check_filter(const ops::Call& call, const Dims& shape, const FilterOptions& options) {
  call.require(shape.size() == 3 || shape.size() == 4, "weights",
               "has shape {}, but must have two axes of channels and 1 or 2 more", shape.text());
  call.require(shape[2] > 0 && shape.back() > 0, "weights", "has shape {}, which is a window with no taps",
               shape.text());
  call.require(options.groups > 0 && shape[0] % options.groups == 0, "groups",
               "is {}, which does not divide the {} {} channels", options.groups, shape[0],
               options.transposed ? "input" : "output");
  call.limit("weights", shape.product(), most_elements);
  call.limit("groups", options.groups, most_elements);
  const int64_t first = shape[0] / options.groups;
  return {options.groups,
          options.transposed ? first : shape[1],
          options.transposed ? shape[1] : first,
          shape.size() == 4 ? shape[2] : 1,
          shape.back(),
          options.transposed};
}

/// All of a problem but its weights. Returns the caller's output in `result`.
conv::Problem check(const ops::Call& call, const ConvOptions& options, const Tensor& x, const Dims& weights,
                    const FilterOptions& connections, Tensor& result) {
  const conv::Filter filter = check_filter(call, weights, connections);
  call.require(x.rank() == weights.size(), "x", "has shape {}, but must have as many axes as the weights {}",
               x.shape().text(), weights.text());
  call.require(filter.transposed || options.output_padding.empty(), "output_padding",
               "is only for a transposed convolution");
  const ops::WindowGeometry geometry =
      ops::sweep_window(call, options.window, x, weights.part(2),
                        filter.transposed ? ops::Sweep::transposed : ops::Sweep::whole, options.output_padding);
  call.require(geometry.channels == filter.groups * filter.inputs, "x", "has {} channels, but the weights take {}",
               geometry.channels, filter.groups * filter.inputs);
  ops::check_enum(call, "activation", options.activation);
  const int64_t channels = filter.groups * filter.outputs;
  const Dims shape = geometry.output_shape(channels);
  call.limit("inputs", x.size(), most_elements);
  call.limit("outputs", shape.product(), most_elements);
  if (options.bias) call.input("bias", options.bias, x.type(), {channels});
  Tensor residual = options.residual;
  if (residual) {
    call.input("residual", residual, std::array{x.type()});
    residual = geometry.as_pixels(ops::broadcast(call, "residual", residual, shape));
  }
  result = call.output("out", result, x.type(), shape);
  return {geometry,
          filter,
          geometry.as_pixels(x),
          {},
          options.bias,
          residual,
          geometry.as_pixels(result),
          options.activation,
          options.residual_first};
}

/// The product that `variant` names, if it names one.
std::optional<GemmVariant> forced_product(const ops::Call& call, const Conv& family, const std::string& variant,
                                          DType type, bool transposed) {
  if (variant.empty()) return {};
  call.check_variant(variant, family.variants(type, transposed));
  return variant == conv::direct_variant ? std::nullopt : std::optional(GemmVariant::named(variant));
}

void record(const ops::Call& call, const Conv& family, const conv::Problem& problem, bool direct,
            std::optional<GemmVariant> forced) {
  if (problem.out.size() == 0) return;
  if (problem.filter.inputs == 0 || direct) return conv::record_direct(call, problem);
  if (problem.filter.transposed && !forced && conv::suits_phases(call.device(), problem))
    return conv::record_phases(call, problem);
  if (problem.filter.transposed)
    return conv::record_transposed(call, Gemm(family.device(), family.mode()), problem, forced);
  if (!forced && conv::suits_matmul(call, problem))
    return conv::record_matmul(call, Gemm(family.device(), family.mode()), problem);
  conv::record_product(call, problem, forced);
}

}  // namespace

ConvWeights Conv::prepare(Commands& commands, const Tensor& weights, const FilterOptions& options) const {
  const ops::Call call("prepare", *this, commands);
  call.input("weights", weights, ops::float_types);
  const conv::Filter filter = check_filter(call, weights.shape(), options);
  ConvWeights prepared;
  prepared.direct_ = conv::prefers_direct(filter);
  prepared.packed_ = conv::pack(call, weights, filter, prepared.direct_);
  prepared.shape_ = weights.shape();
  prepared.options_ = options;
  return prepared;
}

Tensor Conv::convolve(Commands& commands, const ConvOptions& options, const Tensor& x, const ConvWeights& weights,
                      const Tensor& out) const {
  const ops::Call call("convolve", *this, commands);
  call.input("x", x, ops::float_types);
  call.input("weights", weights.packed_, std::array{x.type()});
  Tensor result = out;
  conv::Problem problem = check(call, options, x, weights.shape_, weights.options_, result);
  const auto forced = forced_product(call, *this, options.variant, x.type(), problem.filter.transposed);
  if (!options.variant.empty() && forced.has_value() == weights.direct_)
    throw Unsupported("convolve", "another variant",
                      weights.direct_ ? "direct, for which the weights were prepared"
                                      : "a product, for which the weights were prepared",
                      options.variant);
  problem.weights = weights.packed_;
  record(call, *this, problem, weights.direct_, forced);
  return result;
}

Tensor Conv::convolve(Commands& commands, const ConvOptions& options, const Tensor& x, const Tensor& weights,
                      const FilterOptions& filter, const Tensor& out) const {
  const ops::Call call("convolve", *this, commands);
  call.input("x", x, ops::float_types);
  call.input("weights", weights, std::array{x.type()});
  Tensor result = out;
  conv::Problem problem = check(call, options, x, weights.shape(), filter, result);
  const auto forced = forced_product(call, *this, options.variant, x.type(), filter.transposed);
  const bool direct = options.variant.empty() ? conv::prefers_direct(problem.filter) : !forced;
  problem.weights = conv::pack(call, weights, problem.filter, direct, forced);
  record(call, *this, problem, direct, forced);
  return result;
}

std::vector<std::string> Conv::variants(DType type, bool transposed) const {
  if (!std::ranges::contains(ops::float_types, type)) return {};
  std::vector<std::string> names;
  for (const GemmVariant& variant :
       transposed ? Gemm(device(), type, DType::f32).variants() : conv::product_variants(device().info(), type))
    names.push_back(variant.name());
  names.emplace_back(conv::direct_variant);
  return names;
}

}  // namespace treadle
