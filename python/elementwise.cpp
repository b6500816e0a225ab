// Binds `Elementwise`.
#include <treadle/elementwise.hpp>

#include "numbers.hpp"

namespace treadle::python {
namespace {

using Operand = std::variant<bool, int64_t, double, Tensor>;
using Attribute = std::optional<float>;

Term term(const Operand& operand) {
  return std::visit([](const auto& value) { return Term(value); }, operand);
}

/// The names of a function's `alpha` and `beta` in Python, if it has any.
const char* attributes_of(Unary function) {
  using enum Unary;
  switch (function) {
    case leaky_relu: return "negative_slope=None";
    case thresholded_relu:
    case elu:
    case celu:
    case swish: return "alpha=None";
    case hard_sigmoid: return "alpha=None, beta=None";
    case selu: return "alpha=None, gamma=None";
    case shrink: return "lambd=None, bias=None";
    default: return "";
  }
}

void define_unary(Unary function) {
  const std::string name = unary_names[static_cast<size_t>(function)], attributes = attributes_of(function);
  const std::string signature = name + (attributes.empty() ? "(x, /)" : "(x, /, " + attributes + ")");
  const std::string summary = "`" + name + "` of each element.";
  if (attributes.empty())
    define(signature, summary,
           [function](const Elementwise& family, Commands& commands, const Tensor& x, const Out& out) {
             return family.unary(commands, function, x, out);
           });
  else if (attributes.find(',') == std::string::npos)
    define(signature, summary,
           [function](const Elementwise& family, Commands& commands, const Tensor& x, Attribute alpha, const Out& out) {
             return family.unary(commands, {function, alpha}, x, out);
           });
  else
    define(signature, summary,
           [function](const Elementwise& family, Commands& commands, const Tensor& x, Attribute alpha, Attribute beta,
                      const Out& out) { return family.unary(commands, {function, alpha, beta}, x, out); });
}

void define_binary(Binary function) {
  // The array API's `divide` gives floats for integers, and ONNX's does not.
  const std::string name = function == Binary::true_divide ? "divide"
                           : function == Binary::divide    ? "quotient"
                                                           : binary_names[static_cast<size_t>(function)];
  define(name + "(x1, x2, /)", "`" + name + "` of each pair of elements. Either operand may be a number.",
         [function](const Elementwise& family, Commands& commands, const Operand& a, const Operand& b, const Out& out) {
           return family.binary(commands, function, term(a), term(b), out);
         });
}

/// `out`, or else a new array, set to `value`.
Tensor filled(const Elementwise& family, Commands& commands, const Dims& shape, Scalar value, DType type,
              const Out& out) {
  if (out && (out.shape() != shape || out.type() != type))
    throw ShapeError("full", "out", "must have shape " + shape.text() + " and hold " + std::string(name_of(type)));
  return family.fill(commands, value, out ? Tensor(out) : Tensor(family.device(), type, shape, uninitialized));
}

enum class Approximation : uint8_t { none, tanh };

}  // namespace

template <>
inline constexpr std::string_view choices<Approximation> = "none tanh";

namespace {

using Type = std::optional<DType>;

const Registration elementwise_operations([] {
  for (size_t index = 0; index < std::size(unary_names); ++index)
    if (const auto function = static_cast<Unary>(index); function != Unary::gelu && function != Unary::gelu_tanh)
      define_unary(function);
  for (size_t index = 0; index < std::size(binary_names); ++index) define_binary(static_cast<Binary>(index));

  define("gelu(x, /, approximate='none')", "`x` times the normal distribution function of `x`.",
         [](const Elementwise& family, Commands& commands, const Tensor& x, Approximation approximate, const Out& out) {
           return family.unary(commands, approximate == Approximation::tanh ? Unary::gelu_tanh : Unary::gelu, x, out);
         });
  define("where(condition, x1, x2, /)", "`x1` where `condition` holds, and `x2` elsewhere.",
         [](const Elementwise& family, Commands& commands, const Tensor& condition, const Operand& a, const Operand& b,
            const Out& out) { return family.where(commands, condition, term(a), term(b), out); });
  define("clip(x, /, min=None, max=None)", "Each element, brought between the bounds.",
         [](const Elementwise& family, Commands& commands, const Tensor& x, const std::optional<Operand>& low,
            const std::optional<Operand>& high, const Out& out) {
           return family.clip(commands, x, low ? term(*low) : Term(), high ? term(*high) : Term(), out);
         });
  define("astype(x, dtype, /)", "A copy in another type. Floats saturate when they become integers.",
         [](const Elementwise& family, Commands& commands, const Tensor& x, DType type, const Out& out) {
           return family.cast(commands, type, x, out);
         });
  define("full(shape, fill_value, *, dtype=None)", "An array of one value.",
         [](const Elementwise& family, Commands& commands, const Dims& shape, const AnyNumber& value, Type type,
            const Out& out) {
           return filled(family, commands, shape, scalar(value), type.value_or(scalar(value).type()), out);
         });
  define(
      "full_like(x, /, fill_value, *, dtype=None)", "An array of one value, with the shape and type of `x`.",
      [](const Elementwise& family, Commands& commands, const Tensor& x, const AnyNumber& value, Type type,
         const Out& out) { return filled(family, commands, x.shape(), scalar(value), type.value_or(x.type()), out); });
  define("ones(shape, *, dtype=None)", "An array of ones, by default float32.",
         [](const Elementwise& family, Commands& commands, const Dims& shape, Type type, const Out& out) {
           return filled(family, commands, shape, 1, type.value_or(DType::f32), out);
         });
  define("arange(start, /, stop=None, step=1, *, dtype=None)", "Evenly spaced numbers, up to but without `stop`.",
         [](const Elementwise& family, Commands& commands, const AnyNumber& first,
            const std::optional<AnyNumber>& second, const AnyNumber& third, Type type, const Out& out) {
           const Scalar start = second ? scalar(first) : 0, stop = scalar(second.value_or(first)), step = scalar(third);
           const DType widest = std::max({start.type(), stop.type(), step.type(), DType::i64});
           return family.range(commands, type.value_or(widest), start, stop, step, out);
         });
});

}  // namespace
}  // namespace treadle::python
