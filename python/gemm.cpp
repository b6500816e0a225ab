// Matrix products.
#include <treadle/gemm.hpp>

#include "core/operation.hpp"

namespace treadle::python {

template <>
inline constexpr std::string_view choices<WeightFormat> = "plain q8_0 q4_0";

namespace {

using Weights = std::variant<Handle<GemmWeights>, Tensor>;

std::optional<GemmVariant> forced(const Variant& name) {
  return name.empty() ? std::nullopt : std::optional(GemmVariant::named(name));
}

const Registration gemm_operations([] {
  define("matmul(a, b, *, alpha=1.0, beta=1.0, bias=None, activation=None, gated=False, residual=None, dtype=None)",
         "activation(alpha * a @ b + beta * bias) + residual.",
         [](const Gemm& gemm, Commands& commands, const Tensor& a, const Tensor& b, float alpha, float beta,
            const Tensor& bias, Activation activation, bool gated, const Tensor& residual, std::optional<DType> type,
            const Variant& variant, const Out& out) {
           return gemm.matmul(commands, {alpha, beta, bias, activation, gated, residual, type, forced(variant)}, a, b,
                              out);
         });
  define("linear(x, weight, bias=None, *, activation=None, gated=False, residual=None, dtype=None)",
         "activation(x @ weight.T + bias) + residual. The weight may come from pack_weights.",
         [](const Gemm& gemm, Commands& commands, const Tensor& x, const Weights& weights, const Tensor& bias,
            Activation activation, bool gated, const Tensor& residual, std::optional<DType> type,
            const Variant& variant, const Out& out) {
           const MatmulOptions options{1, 1, bias, activation, gated, residual, type, forced(variant)};
           if (const auto* tensor = std::get_if<Tensor>(&weights))
             return gemm.linear(commands, options, x, *tensor, out);
           return gemm.linear(commands, options, x, *std::get<0>(weights), out);
         });
  define("pack_weights(weight, format='plain')", "Floats [outputs, inputs], or their blocks, laid out for linear.",
         [](const Gemm& gemm, Commands& commands, const Tensor& weights, WeightFormat format) {
           return Handle(gemm.pack(commands, weights, format));
         });
  define("quantize_blocks(x, format)", "The bytes of ggml's Q8_0 or Q4_0 blocks along the last axis.",
         [](const Gemm& gemm, Commands& commands, const Tensor& x, WeightFormat format, const Out& out) {
           return gemm.quantize(commands, format, x, out);
         });
  define("dequantize_blocks(blocks, format, dtype='float32')", "The floats that such blocks stand for.",
         [](const Gemm& gemm, Commands& commands, const Tensor& blocks, WeightFormat format, DType type,
            const Out& out) { return gemm.dequantize(commands, format, type, blocks, out); });
  define_variants("matmul linear(operands, result=None)",
                  [](const Device& device, DType operands, std::optional<DType> result) {
                    std::vector<std::string> names;
                    for (const GemmVariant& variant : Gemm(device, operands, result).variants())
                      names.push_back(variant.name());
                    return names;
                  });
});

}  // namespace
}  // namespace treadle::python
