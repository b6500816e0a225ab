// `Quantize` and `Int8Gemm`.
#include <treadle/int8_gemm.hpp>

#include "core/operation.hpp"
#include "window.hpp"

namespace treadle::python {
namespace {

void define_quantize() {
  define("quantize(x, scale, zero_point=None, *, axis=1, block_size=0, dtype=None)",
         "x / scale + zero_point, rounded to nearest even and saturated.",
         [](const Quantize& family, Commands& commands, const Tensor& x, const Tensor& scale, const Tensor& zero_point,
            int64_t axis, int64_t block_size, std::optional<DType> type,
            const Out& out) { return family.quantize(commands, {axis, block_size, type}, x, scale, zero_point, out); });
  define("dequantize(x, scale, zero_point=None, *, axis=1, block_size=0, dtype=None)", "(x - zero_point) * scale.",
         [](const Quantize& family, Commands& commands, const Tensor& x, const Tensor& scale, const Tensor& zero_point,
            int64_t axis, int64_t block_size, std::optional<DType> type, const Out& out) {
           return family.dequantize(commands, {axis, block_size, type}, {x, scale, zero_point}, out);
         });
  define("dynamic_quantize(x, *, dtype=None, symmetric=False, per_row=False)",
         "Bytes, with the scale and the zero point that just span x and zero.",
         [](const Quantize& family, Commands& commands, const Tensor& x, std::optional<DType> type, bool symmetric,
            bool per_row, const Out& out) {
           const Quantized y = family.dynamic_quantize(commands, {type, symmetric, per_row}, x, {out, out[1], out[2]});
           return std::tuple{y.values, y.scale, y.zero_point};
         });
}

void define_products() {
  using Weights = Handle<Int8Weights>;
  define(
      "int8_matmul(a, b, *, a_scale=None, a_zero_point=None, b_scale=None, b_zero_point=None, bias=None, "
      "activation='none', scale=None, zero_point=None, dtype=None)",
      "The product of bytes: exact sums of int32, floats, or bytes with the given scale and zero point.",
      [](const Int8Gemm& family, Commands& commands, const Tensor& a, const std::variant<Weights, Tensor>& b,
         const Tensor& a_scale, const Tensor& a_zero_point, const Tensor& b_scale, const Tensor& b_zero_point,
         const Tensor& bias, Activation activation, const Tensor& scale, const Tensor& zero_point,
         std::optional<DType> type, const Variant& variant, const Out& out) {
        const Int8Options options{bias, activation, scale, zero_point, type, variant};
        const Quantized left{a, a_scale, a_zero_point};
        if (const Tensor* values = std::get_if<Tensor>(&b))
          return family.matmul(commands, options, left, {*values, b_scale, b_zero_point}, out);
        if (b_scale || b_zero_point) throw ShapeError("int8_matmul", "b", "is packed with its scale and zero point");
        return family.matmul(commands, options, left, *std::get<Weights>(b), out);
      });
  define("int8_pack(b, scale=None, zero_point=None)", "Prepares the right operand of many calls of int8_matmul.",
         [](const Int8Gemm& family, Commands& commands, const Tensor& b, const Tensor& scale,
            const Tensor& zero_point) { return Weights(family.pack(commands, {b, scale, zero_point})); });
  define_variants("int8_matmul()", [](const Int8Gemm& family) { return family.variants(); });
}

void define_convolution() {
  define(
      "int8_conv(x, w, bias=None, stride=1, padding=0, dilation=1, groups=1, *, layout='channels_first', x_scale=None, "
      "x_zero_point=None, w_scale=None, w_zero_point=None, activation='none', scale=None, zero_point=None, dtype=None)",
      "The convolution of bytes over one or two axes, with results as those of int8_matmul.",
      [](const Int8Gemm& family, Commands& commands, const Tensor& x, const Tensor& w, const Tensor& bias,
         const Dims& stride, const Pads& padding, const Dims& dilation, int64_t groups, ImageLayout layout,
         const Tensor& x_scale, const Tensor& x_zero_point, const Tensor& w_scale, const Tensor& w_zero_point,
         Activation activation, const Tensor& scale, const Tensor& zero_point, std::optional<DType> type,
         const Variant& variant, const Out& out) {
        return family.convolve(commands, {bias, activation, scale, zero_point, type, variant},
                               window_of(stride, padding, dilation, layout), {x, x_scale, x_zero_point},
                               {w, w_scale, w_zero_point}, groups, out);
      });
  define_variants("int8_conv()", [](const Int8Gemm& family) { return family.convolution_variants(); });
}

const Registration int8_operations([] { define_quantize(), define_products(), define_convolution(); });

}  // namespace
}  // namespace treadle::python
