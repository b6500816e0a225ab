// Reductions, softmax and norms.
#include <treadle/norm.hpp>
#include <treadle/reduce.hpp>
#include <treadle/softmax.hpp>

#include "core/operation.hpp"

namespace treadle::python {

template <>
inline constexpr std::string_view choices<Reduction> =
    "sum mean min max prod l1 l2 sum_square log_sum log_sum_exp argmin argmax";

namespace {

using Axes = std::optional<Dims>;

void define_reductions() {
  const auto plain = [](const std::string& name, Reduction reduction, const char* summary) {
    define(name + "(x, axis=None, *, dtype=None, keepdims=False)", summary,
           [reduction](const Reduce& family, Commands& commands, const Tensor& x, const Axes& axes,
                       std::optional<DType> type, bool keep, const Out& out, const Variant& variant) {
             return family.reduce(commands, reduction, {axes, keep, false, type, variant}, x, out);
           });
  };
  plain("sum", Reduction::sum, "The sum over some axes, or over all.");
  plain("mean", Reduction::mean, "The mean over some axes, or over all.");
  plain("min", Reduction::min, "The least element, or NaN if there is one.");
  plain("max", Reduction::max, "The greatest element, or NaN if there is one.");
  plain("prod", Reduction::prod, "The product over some axes, or over all.");
  plain("logsumexp", Reduction::log_sum_exp, "The logarithm of the sum of the exponentials, without overflow.");

  const auto search = [](const std::string& name, Reduction reduction, const char* summary) {
    define(name + "(x, axis=None, *, keepdims=False, last=False)", summary,
           [reduction](const Reduce& family, Commands& commands, const Tensor& x, const Axes& axes, bool keep,
                       bool last, const Out& out, const Variant& variant) {
             return family.reduce(commands, reduction, {axes, keep, last, {}, variant}, x, out);
           });
  };
  search("argmin", Reduction::argmin, "The position of the first NaN, or else of the first (or last) least element.");
  search("argmax", Reduction::argmax,
         "The position of the first NaN, or else of the first (or last) greatest element.");

  define("reduce(x, reduction, axis=None, *, dtype=None, keepdims=False)", "Any of the reductions, by its name.",
         [](const Reduce& family, Commands& commands, const Tensor& x, Reduction reduction, const Axes& axes,
            std::optional<DType> type, bool keep, const Out& out, const Variant& variant) {
           return family.reduce(commands, reduction, {axes, keep, false, type, variant}, x, out);
         });
  define_variants("sum mean min max prod logsumexp argmin argmax reduce()",
                  [](const Reduce& family) { return family.variants(); });
}

void define_softmax() {
  const auto one = [](const char* signature, const char* summary, auto operation) {
    define(signature, summary,
           [operation](const Softmax& family, Commands& commands, const Tensor& x, int64_t axis, const Out& out,
                       const Variant& variant) { return (family.*operation)(commands, {axis, variant}, x, out); });
  };
  one("softmax(x, axis=-1)", "The exponentials along an axis, over their sum.", &Softmax::softmax);
  one("log_softmax(x, axis=-1)", "The logarithm of the softmax.", &Softmax::log_softmax);
  define_variants("softmax log_softmax()", [](const Softmax& family) { return family.variants(); });
}

/// The norm alone, or with what else was asked for.
using Results = std::variant<Tensor, std::vector<Tensor>>;

/// Records a norm over the last axes, which must have the shape `normalized`.
Results over_last_axes(const Norm& family, Commands& commands, bool centers, NormOptions options, const Tensor& x,
                       const Axes& normalized, bool with_sum, bool with_statistics, const Out& out) {
  const size_t first = x.rank() - std::min(x.rank(), normalized ? normalized->size() : 1);
  if (normalized && *normalized != x.shape().part(first))
    throw ShapeError(centers ? "layer_norm" : "rms_norm", "normalized_shape",
                     "is " + normalized->text() + ", with which the shape " + x.shape().text() + " does not end");
  options.axis = first;
  std::vector<Tensor> results(1);
  const auto add = [&](DType type, const Dims& shape) {
    const Tensor given = out[results.size()];
    return results.emplace_back(given ? given : Tensor(family.device(), type, shape, uninitialized));
  };
  Dims lines = x.shape();
  std::fill(lines.begin() + first, lines.end(), 1);
  if (with_sum) options.sum = add(x.type(), x.shape());
  if (with_statistics && centers) options.mean = add(DType::f32, lines);
  if (with_statistics) options.inverse_deviation = add(DType::f32, lines);
  results[0] = centers ? family.layer_norm(commands, options, x, out) : family.rms_norm(commands, options, x, out);
  return results.size() == 1 ? Results(results[0]) : Results(results);
}

NormOptions options_of(const Tensor& weight, const Tensor& bias, float epsilon, const Tensor& residual,
                       const Variant& variant, int64_t axis = -1) {
  return {.weight = weight, .bias = bias, .epsilon = epsilon, .axis = axis, .residual = residual, .variant = variant};
}

void define_norms() {
  define(
      "layer_norm(x, normalized_shape=None, weight=None, bias=None, eps=1e-5, *, residual=None, return_sum=False, "
      "return_stats=False)",
      "The norm of x + residual over the last axes; then, if asked for, that sum, its mean and its inverse deviation.",
      [](const Norm& family, Commands& commands, const Tensor& x, const Axes& normalized, const Tensor& weight,
         const Tensor& bias, float epsilon, const Tensor& residual, bool with_sum, bool with_statistics, const Out& out,
         const Variant& variant) {
        return over_last_axes(family, commands, true, options_of(weight, bias, epsilon, residual, variant), x,
                              normalized, with_sum, with_statistics, out);
      });
  define(
      "rms_norm(x, normalized_shape=None, weight=None, eps=None, *, residual=None, return_sum=False, "
      "return_stats=False)",
      "The same with a mean of zero. By default eps is that of float32.",
      [](const Norm& family, Commands& commands, const Tensor& x, const Axes& normalized, const Tensor& weight,
         std::optional<float> epsilon, const Tensor& residual, bool with_sum, bool with_statistics, const Out& out,
         const Variant& variant) {
        const float given = epsilon.value_or(std::numeric_limits<float>::epsilon());
        return over_last_axes(family, commands, false, options_of(weight, {}, given, residual, variant), x, normalized,
                              with_sum, with_statistics, out);
      });
  define("group_norm(x, num_groups, weight=None, bias=None, eps=1e-5, *, axis=1, residual=None)",
         "The norm over each group of channels, which lie along axis, in each item of the batch.",
         [](const Norm& family, Commands& commands, const Tensor& x, int64_t groups, const Tensor& weight,
            const Tensor& bias, float epsilon, int64_t axis, const Tensor& residual, const Out& out,
            const Variant& variant) {
           return family.group_norm(commands, options_of(weight, bias, epsilon, residual, variant, axis), x, groups,
                                    out);
         });
  define("instance_norm(x, *, weight=None, bias=None, eps=1e-5, axis=1, residual=None)",
         "The norm over each channel in each item of the batch.",
         [](const Norm& family, Commands& commands, const Tensor& x, const Tensor& weight, const Tensor& bias,
            float epsilon, int64_t axis, const Tensor& residual, const Out& out, const Variant& variant) {
           return family.instance_norm(commands, options_of(weight, bias, epsilon, residual, variant, axis), x, out);
         });
  define("batch_norm(x, running_mean, running_var, weight=None, bias=None, *, eps=1e-5, axis=1, residual=None)",
         "The norm with a given mean and variance for each channel.",
         [](const Norm& family, Commands& commands, const Tensor& x, const Tensor& mean, const Tensor& variance,
            const Tensor& weight, const Tensor& bias, float epsilon, int64_t axis, const Tensor& residual,
            const Out& out, const Variant& variant) {
           return family.batch_norm(commands, options_of(weight, bias, epsilon, residual, variant, axis), x, mean,
                                    variance, out);
         });
  define_variants("layer_norm rms_norm group_norm instance_norm batch_norm()",
                  [](const Norm& family) { return family.variants(); });
}

const Registration reduce_operations([] {
  define_reductions();
  define_softmax();
  define_norms();
});

}  // namespace
}  // namespace treadle::python
