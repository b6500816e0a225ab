#include "ops/recurrent/check.hpp"

#include <cmath>

#include "ops/common/enums.hpp"

namespace treadle::recurrent {
namespace {

using Kind = GateFunction::Kind;

Curve curve_of(const GateFunction& function) {
  using Shape = Curve::Shape;
  const auto alpha = [&](float usual) { return function.alpha.value_or(usual); };
  const auto beta = [&](float usual) { return function.beta.value_or(usual); };
  switch (function.kind) {
    case Kind::sigmoid: return {Shape::sigmoid};
    case Kind::relu: return {Shape::lines, 0};
    case Kind::affine: return {Shape::lines, alpha(1), alpha(1), beta(0), -INFINITY};
    case Kind::leaky_relu: return {Shape::lines, alpha(0.01F)};
    case Kind::thresholded_relu: return {Shape::lines, 0, 1, 0, alpha(1)};
    case Kind::scaled_tanh: return {Shape::tanh, alpha(1), beta(1)};
    case Kind::hard_sigmoid: return {Shape::ramp, alpha(0.2F), alpha(0.2F), beta(0.5F), -INFINITY};
    case Kind::elu: return {Shape::elu, alpha(1)};
    case Kind::softsign: return {Shape::softsign};
    case Kind::softplus: return {Shape::softplus};
    default: return {Shape::tanh};
  }
}

/// Gives `layer` its curves, and returns whether they are the usual ones.
bool take_functions(const ops::Call& call, const std::vector<GateFunction>& given, Layer& layer) {
  const size_t each = layer.cell == Cell::lstm ? 3 : layer.cell == Cell::rnn ? 1 : 2;
  const size_t count = each * layer.directions;
  call.require(given.empty() || given.size() == count, "activations", "are {}, but must be {}", given.size(), count);
  bool all_usual = true;
  for (size_t i = 0; i < count; ++i) {
    const GateFunction usual{i % each == 0 && each > 1 ? Kind::sigmoid : Kind::tanh};
    const GateFunction& function = given.empty() ? usual : given[i];
    ops::check_enum(call, "activations", function.kind);
    all_usual &= function.kind == usual.kind;
    layer.curves[i / each * 3 + i % each] = curve_of(function);
  }
  return all_usual;
}

/// Gives `layer` its sizes and its type, and returns the outputs.
RecurrentOutputs take_tensors(const ops::Call& call, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
                              const Tensor& r, const RecurrentOutputs& given, Layer& layer) {
  call.input("x", x, ops::float_types);
  call.input("r", r);
  call.require(x.rank() == 3, "x", "has shape {}, but must have three axes", x.shape().text());
  call.require(r.rank() == 3, "r", "has shape {}, but must have three axes", r.shape().text());
  const bool swapped = options.batch_first, lstm = layer.cell == Cell::lstm;
  const int64_t steps = x.extent(swapped), batch = x.extent(!swapped), hidden = r.extent(2);
  call.limit("steps", steps, INT32_MAX);
  call.limit("sequences", batch, INT32_MAX);
  // A tile's weights are counted in 32 bits.
  call.limit("units", hidden, 1 << 24);
  layer.steps = steps, layer.batch = batch, layer.hidden = hidden, layer.type = x.type();
  const int64_t directions = layer.directions, rows = layer.gates * hidden;
  const Dims state = swapped ? Dims{batch, directions, hidden} : Dims{directions, batch, hidden};
  call.input("w", w, x.type(), {directions, rows, x.extent(2)});
  call.input("r", r, x.type(), {directions, rows, hidden});
  const auto optional = [&](const char* argument, const Tensor& tensor, const Dims& shape, bool allowed = true) {
    call.require(allowed || !tensor, argument, "is for an LSTM alone");
    if (tensor) call.input(argument, tensor, x.type(), shape);
  };
  optional("bias", options.bias, {directions, 2 * rows});
  optional("initial_h", options.initial_h, state);
  optional("initial_c", options.initial_c, state, lstm);
  optional("peepholes", options.peepholes, {directions, 3 * hidden}, lstm);
  optional("c", given.c, state, lstm);
  if (options.lengths) call.input("lengths", options.lengths, DType::i32, {batch});
  const Dims all = swapped ? Dims{batch, steps, directions, hidden} : Dims{steps, directions, batch, hidden};
  RecurrentOutputs out{call.output("y", given.y, x.type(), all), call.output("h", given.h, x.type(), state),
                       lstm ? call.output("c", given.c, x.type(), state) : Tensor()};
  call.require(!ops::Call::clashes(out.h, {out.y}), "h", "overlaps y");
  call.require(!ops::Call::clashes(out.c, {out.y, out.h}), "c", "overlaps y or h");
  return out;
}

}  // namespace

Checked check(const ops::Call& call, Cell cell, const RecurrentOptions& options, const Tensor& x, const Tensor& w,
              const Tensor& r, const RecurrentOutputs& given) {
  ops::check_enum(call, "direction", options.direction);
  Layer layer{.cell = cell};
  layer.gates = cell == Cell::lstm ? 4 : cell == Cell::rnn ? 1 : 3;
  layer.directions = options.direction == Direction::bidirectional ? 2 : 1;
  layer.reversed = options.direction == Direction::forward ? 0 : layer.directions;
  layer.clip = options.clip.value_or(INFINITY);
  layer.input_forget = options.input_forget;
  call.require(layer.clip > 0, "clip", "is {}, but must be positive", layer.clip);
  const bool usual_functions = take_functions(call, options.activations, layer);
  RecurrentOutputs out = take_tensors(call, options, x, w, r, given, layer);
  return {layer, usual_functions, std::move(out)};
}

}  // namespace treadle::recurrent
