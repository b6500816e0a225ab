// Each operation's checks, and the step that it comes down to.
#include <treadle/elementwise.hpp>

#include <cmath>

#include "ops/common/broadcast.hpp"
#include "ops/common/enums.hpp"
#include "ops/common/types.hpp"
#include "ops/elementwise/steps.hpp"

namespace treadle {
namespace {

using namespace elementwise;
using ops::Call;
using ops::is_float;

template <class Function>
bool among(Function function, Function first, Function last) {
  return function >= first && function <= last;
}

/// ONNX's defaults for the attributes that a function has.
UnaryOptions defaults_of(Unary function) {
  using enum Unary;
  switch (function) {
    case leaky_relu: return {function, 0.01F};
    case thresholded_relu:
    case elu:
    case celu:
    case swish: return {function, 1};
    case hard_sigmoid: return {function, 0.2F, 0.5F};
    case selu: return {function, 1.67326319217681884765625F, 1.05070102214813232421875F};
    case shrink: return {function, 0.5F, 0};
    default: return {function};
  }
}

/// The functions that keep an integer's type are all steps of two or three inputs.
void unary_on_integers(const Call& call, Unary function, const Tensor& x, const Tensor& out) {
  const auto step = [&](auto what, std::initializer_list<Feed> feeds) {
    on_integers(call, code(what), x.type(), feeds, out);
  };
  const Feed zero = constant(0), ones = constant(UINT64_MAX);
  using enum Unary;
  switch (function) {
    case abs: return step(abs, {{x}});
    case negative: return step(Binary::subtract, {zero, {x}});
    case sign: return step(Special::clip, {{x}, ops::is_signed(x.type()) ? ones : zero, constant(1)});
    case square: return step(Binary::multiply, {{x}, {x}});
    case relu: return step(Binary::maximum, {{x}, zero});
    case bitwise_invert:
    case logical_not: return step(Binary::bitwise_xor, {{x}, x.type() == DType::boolean ? constant(1) : ones});
    default: return convert(call, x, out);
  }
}

/// The function that the kernels have for `function`, with the operands exchanged if it is `greater` or its kin.
Binary kernel_function(Binary function) {
  using enum Binary;
  switch (function) {
    case true_divide: return divide;
    case greater: return less;
    case greater_equal: return less_equal;
    case logical_and: return bitwise_and;
    case logical_or: return bitwise_or;
    case logical_xor: return bitwise_xor;
    default: return function;
  }
}

/// `term`, with a number rounded to `type`: 0.1 is then equal to the 0.1 in a tensor of halves.
Term rounded(const Term& term, DType type) {
  if (term.number && type == DType::f16) return static_cast<float>(f16(term.number->real()));
  if (term.number && type == DType::bf16) return static_cast<float>(bf16(term.number->real()));
  return term;
}

/// How many of `start`, `start + step` and so on come before `stop`.
uint64_t range_length(const Call& call, DType type, Scalar start, Scalar stop, Scalar step) {
  call.require(step.real() != 0, "step", "is zero");
  constexpr uint64_t most = INT64_MAX / 8;
  if (is_float(type)) {
    const double length = std::ceil((stop.real() - start.real()) / step.real());
    call.require(length <= static_cast<double>(most), "stop", "is {}, which the steps do not reach", stop.real());
    return length > 0 ? static_cast<uint64_t>(length) : 0;
  }
  const auto integer = [&](const char* name, Scalar number) {
    return static_cast<int64_t>(ops::encoded(call, name, number, DType::i64));
  };
  const int64_t first = integer("start", start), end = integer("stop", stop);
  const auto stride = static_cast<uint64_t>(integer("step", step));
  const bool rising = step.real() > 0;
  if (rising ? first >= end : first <= end) return 0;
  const uint64_t distance = static_cast<uint64_t>(end) - static_cast<uint64_t>(first);
  const uint64_t steps = rising ? (distance - 1) / stride : ~distance / -stride;
  call.limit("elements", steps, most);
  ops::encoded(call, "start", start, type);
  const auto last = static_cast<int64_t>(first + steps * stride);
  call.require(Scalar(last).bits(type).has_value(), "stop", "leads to {}, which {} cannot hold", last, name_of(type));
  return steps + 1;
}

}  // namespace

Tensor Elementwise::unary(Commands& commands, const UnaryOptions& options, const Tensor& x, const Tensor& out) const {
  using enum Unary;
  const Unary function = ops::check_enum("unary", "function", options.function);
  const Call call(unary_names[static_cast<size_t>(function)], *this, commands);
  call.input("x", x, number_types);
  const UnaryOptions defaults = defaults_of(function);
  call.require(defaults.alpha || !options.alpha, "alpha", "is given, but this function has none");
  call.require(defaults.beta || !options.beta, "beta", "is given, but this function has none");
  const bool boolean = x.type() == DType::boolean;
  const bool suits = function == logical_not ? boolean : function == bitwise_invert ? !is_float(x.type()) : !boolean;
  call.require(suits, "x", "holds {}, for which this function is not defined", name_of(x.type()));

  const bool keeps_integers = function <= logical_not && !is_float(x.type());
  const DType type = keeps_integers || is_float(x.type()) ? x.type() : DType::f32;
  const Tensor result = call.output("out", out, among(function, isnan, isfinite) ? DType::boolean : type, x.shape());
  if (keeps_integers) {
    unary_on_integers(call, function, x, result);
  } else if (const Feed input = feed(call, {"x", x}, type); function == reciprocal) {
    on_floats(call, {code(Binary::divide)}, {number_feed(call, "x", 1, type), input}, result);
  } else {
    // `elu` is `selu` with a `gamma` of 1.
    const Task task{.code = code(function == elu ? selu : function),
                    .alpha = options.alpha.value_or(defaults.alpha.value_or(1)),
                    .beta = options.beta.value_or(defaults.beta.value_or(1))};
    on_floats(call, task, {input}, result);
  }
  return result;
}

Tensor Elementwise::binary(Commands& commands, Binary function, const Term& a, const Term& b, const Tensor& out) const {
  using enum Binary;
  ops::check_enum("binary", "function", function);
  const Call call(binary_names[static_cast<size_t>(function)], *this, commands);
  DType type = common_type(call, {{"a", a}, {"b", b}});
  const bool suits = among(function, logical_and, logical_xor) ? type == DType::boolean
                     : type == DType::boolean ? among(function, minimum, bitwise_xor)
                                              : !is_float(type) || !among(function, bitwise_and, bitwise_right_shift);
  call.require(suits, "a", "and b come to {}, for which this function is not defined", name_of(type));
  if ((function == true_divide || function == atan2) && !is_float(type)) type = DType::f32;
  const bool compares = among(function, equal, greater_equal);
  const Tensor result =
      call.output("out", out, compares ? DType::boolean : type, common_shape(call, {{"a", a}, {"b", b}}));

  Feed left = feed(call, {"a", compares ? rounded(a, type) : a}, type);
  Feed right = feed(call, {"b", compares ? rounded(b, type) : b}, type);
  if (among(function, greater, greater_equal)) std::swap(left, right);
  if (!is_float(type))
    on_integers(call, code(kernel_function(function)), type, {left, right}, result);
  else if (function == pow && b.number && b.number->real() == 2)
    on_floats(call, {code(Unary::square)}, {left}, result);
  else
    on_floats(call, {code(kernel_function(function))}, {left, right}, result);
  return result;
}

Tensor Elementwise::where(Commands& commands, const Tensor& condition, const Term& a, const Term& b,
                          const Tensor& out) const {
  const Call call("where", *this, commands);
  call.input("condition", condition, std::array{DType::boolean});
  const DType type = common_type(call, {{"a", a}, {"b", b}});
  const Tensor result =
      call.output("out", out, type, common_shape(call, {{"condition", condition}, {"a", a}, {"b", b}}));
  on_integers(call, code(Special::where), type, {{condition}, feed(call, {"a", a}, type), feed(call, {"b", b}, type)},
              result);
  return result;
}

Tensor Elementwise::clip(Commands& commands, const Tensor& x, const Term& low, const Term& high,
                         const Tensor& out) const {
  const Call call("clip", *this, commands);
  const Term input = x, neutral = false;
  const DType type = common_type(call, {{"x", input}, {"low", low ? low : neutral}, {"high", high ? high : neutral}});
  const Tensor result = call.output("out", out, type, common_shape(call, {{"x", input}, {"low", low}, {"high", high}}));
  const bool floats = is_float(type);
  const Feed value = feed(call, {"x", input}, type);
  const Feed least = feed(call, {"low", low ? low : floats ? Term(-INFINITY) : Term(ops::lowest(type))}, type);
  const Feed most = feed(call, {"high", high ? high : floats ? Term(INFINITY) : Term(ops::highest(type))}, type);
  const auto bound = [](const Feed& feed) { return std::bit_cast<float>(static_cast<uint32_t>(feed.constant)); };
  if (floats && !low.tensor && !high.tensor)
    on_floats(call, {.code = code(Special::clip_float), .alpha = bound(least), .beta = bound(most)}, {value}, result);
  else
    on_integers(call, code(floats ? Special::clip_float : Special::clip), type, {value, least, most}, result);
  return result;
}

Tensor Elementwise::cast(Commands& commands, DType type, const Tensor& x, const Tensor& out) const {
  const Call call("cast", *this, commands);
  call.input("x", x, number_types);
  ops::check_enum(call, "type", type);
  call.require(type != DType::f64, "type", "is not one that tensors can be converted to");
  const Tensor result = call.output("out", out, type, x.shape());
  convert(call, x, result);
  return result;
}

Tensor Elementwise::fill(Commands& commands, Scalar value, const Tensor& out) const {
  const Call call("fill", *this, commands);
  call.input("out", out);
  const Tensor words =
      call.output("out", out, out.type(), out.shape()).viewed_as(ops::integer_type(size_of(out.type()), false));
  const Feed word = constant(ops::encoded(call, "value", value, out.type()));
  // The kernel for floats leaves any word as it is, and writes the most from one thread.
  if (size_of(out.type()) < 8)
    on_floats(call, {code(Special::copy)}, {word}, words);
  else
    on_integers(call, code(Special::copy), words.type(), {word}, words);
  return out;
}

Tensor Elementwise::range(Commands& commands, DType type, Scalar start, Scalar stop, Scalar step,
                          const Tensor& out) const {
  const Call call("range", *this, commands);
  ops::check_enum(call, "type", type);
  call.require(type != DType::boolean && type != DType::f64, "type", "is not one that a range can have");
  const uint64_t length = range_length(call, type, start, stop, step);
  const Tensor result = call.output("out", out, type, {length});
  const DType words = is_float(type) ? type : DType::i64;
  on_integers(
      call, code(is_float(type) ? Special::range_float : Special::range), length > UINT32_MAX ? DType::u64 : type,
      {{.source = Source::position}, number_feed(call, "start", start, words), number_feed(call, "step", step, words)},
      result);
  return result;
}

Tensor Elementwise::apply(Commands& commands, Arguments& arguments, std::span<const DType> types,
                          std::span<const Term> inputs, const Tensor& out) const {
  const Call call(arguments.info().name.c_str(), *this, commands);
  std::vector<Feed> feeds;
  Dims shape;
  for (size_t k = 0; k < inputs.size(); ++k) {
    const std::string name = "inputs[" + std::to_string(k) + "]";
    const Named operand{name.c_str(), inputs[k]};
    if (!inputs[k].number) call.input(operand.name, inputs[k].tensor, types.subspan(k + 1, 1));
    shape = ops::broadcast_shape(call, operand.name, shape, inputs[k].tensor.shape());
    feeds.push_back(feed(call, operand, types[k + 1]));
  }
  const Tensor result = call.output("out", out, types[0], shape);
  launch(call, arguments, inputs.size(), feeds, result);
  return result;
}

}  // namespace treadle
