// Convolutions.
#include <treadle/conv.hpp>

#include "window.hpp"

namespace treadle::python {
namespace {

using Filters = std::variant<Handle<ConvWeights>, Tensor>;

/// What `conv1d` and its kin share. Prepared weights must have been prepared for the same kind of convolution.
Tensor convolve(const char* name, size_t axes, const Conv& conv, Commands& commands, const ConvOptions& options,
                const Tensor& x, const Filters& weights, const FilterOptions& filter, const Tensor& out) {
  require_spatial_axes(name, x, axes);
  if (const auto* tensor = std::get_if<Tensor>(&weights))
    return conv.convolve(commands, options, x, *tensor, filter, out);
  const ConvWeights& prepared = *std::get<0>(weights);
  if (prepared.options().transposed != filter.transposed || prepared.options().groups != filter.groups)
    throw ShapeError(name, "weight", "was prepared with another value of `groups` or `transposed`");
  return conv.convolve(commands, options, x, prepared, out);
}

void define_for(size_t axes, const char* forward, const char* transposed) {
  const std::string fused = "*, activation=None, residual=None, residual_first=False, layout='channels_first')";
  define(forward + ("(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1, " + fused),
         "activation(convolution + bias) + residual. The weight may come from prepare_conv_weights.",
         [=](const Conv& conv, Commands& commands, const Tensor& x, const Filters& weights, const Tensor& bias,
             const Dims& stride, const Pads& padding, const Dims& dilation, int64_t groups, Activation activation,
             const Tensor& residual, bool residual_first, ImageLayout layout, const Variant& variant, const Out& out) {
           const ConvOptions options{
               window_of(stride, padding, dilation, layout), bias, activation, residual, residual_first, {}, variant};
           return convolve(forward, axes, conv, commands, options, x, weights, {groups, false}, out);
         });
  define(transposed + ("(x, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1, " + fused),
         "activation(transposed convolution + bias) + residual. The weight may come from prepare_conv_weights.",
         [=](const Conv& conv, Commands& commands, const Tensor& x, const Filters& weights, const Tensor& bias,
             const Dims& stride, const Pads& padding, const Dims& output_padding, int64_t groups, const Dims& dilation,
             Activation activation, const Tensor& residual, bool residual_first, ImageLayout layout,
             const Variant& variant, const Out& out) {
           const ConvOptions options{window_of(stride, padding, dilation, layout),
                                     bias,
                                     activation,
                                     residual,
                                     residual_first,
                                     output_padding,
                                     variant};
           return convolve(transposed, axes, conv, commands, options, x, weights, {groups, true}, out);
         });
}

const Registration conv_operations([] {
  define_for(1, "conv1d", "conv_transpose1d");
  define_for(2, "conv2d", "conv_transpose2d");
  define("prepare_conv_weights(weight, groups=1, transposed=False)", "A convolution's weight, laid out for its device.",
         [](const Conv& conv, Commands& commands, const Tensor& weights, int64_t groups, bool transposed) {
           return Handle(conv.prepare(commands, weights, {groups, transposed}));
         });
  define_variants("conv1d conv2d(dtype)", [](const Conv& conv, DType type) { return conv.variants(type); });
  define_variants("conv_transpose1d conv_transpose2d(dtype)",
                  [](const Conv& conv, DType type) { return conv.variants(type, true); });
});

}  // namespace
}  // namespace treadle::python
