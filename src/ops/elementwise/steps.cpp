#include "ops/elementwise/steps.hpp"

#include "elementwise_floats.treadle.hpp"
#include "elementwise_integers.treadle.hpp"
#include "ops/common/types.hpp"

namespace treadle::elementwise {
namespace {

void run(const ops::Call& call, AnyKernel kernel, size_t inputs, const Task& task, std::span<const Feed> feeds,
         const Tensor& out) {
  Arguments arguments(kernel);
  launch(call, arguments.set(1, task), inputs, feeds, out);
}

}  // namespace

void on_floats(const ops::Call& call, const Task& task, std::initializer_list<Feed> feeds, const Tensor& out) {
  const auto among = [&](auto first, auto last) { return task.code >= code(first) && task.code <= code(last); };
  if (among(Unary::expm1, Unary::shrink) || among(Binary::floor_divide, Binary::atan2))
    return run(call, kernels::treadle_long_floats, 2, task, feeds, out);
  run(call, feeds.size() == 1 ? kernels::treadle_unary_floats : kernels::treadle_binary_floats, feeds.size(), task,
      feeds, out);
}

void on_integers(const ops::Call& call, uint32_t step, DType type, std::initializer_list<Feed> feeds,
                 const Tensor& out) {
  const bool wide = size_of(type) == 8 || size_of(out.type()) == 8;
  run(call, wide ? kernels::treadle_integers_64 : kernels::treadle_integers_32, 3, {step, ops::is_signed(type)}, feeds,
      out);
}

void convert(const ops::Call& call, const Tensor& x, const Tensor& out) {
  const DType from = x.type(), to = out.type();
  if (from == to && !x.elements().overlaps(out.elements())) return call.copy(x.broadcast_to(out.shape()), out);
  if (!ops::is_float(from)) {
    // Only through bf16 can an integer that f32 has rounded be rounded again.
    const Special to_float = to == DType::bf16 && size_of(from) > 2 ? Special::to_odd_float : Special::to_float;
    const uint32_t step =
        to == DType::boolean ? code(Binary::not_equal) : code(ops::is_float(to) ? to_float : Special::copy);
    return on_integers(call, step, from, {{x}, constant(0)}, out);
  }
  if (ops::is_float(to)) return on_floats(call, {code(Special::copy)}, {{x}}, out);
  if (to == DType::boolean) return on_floats(call, {code(Binary::not_equal)}, {{x}, constant(0)}, out);
  on_integers(call, code(Special::from_float), to, {{x}, constant(ops::lowest(to)), constant(ops::highest(to))}, out);
}

Feed number_feed(const ops::Call& call, const char* name, const Scalar& number, DType type) {
  return constant(ops::encoded(call, name, number, ops::is_float(type) && size_of(type) == 2 ? DType::f32 : type));
}

Feed feed(const ops::Call& call, const Named& operand, DType type) {
  if (operand.term.number) return number_feed(call, operand.name, *operand.term.number, type);
  const Tensor& tensor = operand.term.tensor;
  if (ops::is_float(tensor.type()) == ops::is_float(type)) return {tensor};
  const Tensor floats = call.scratch(DType::f32, tensor.shape());
  convert(call, tensor, floats);
  return {floats};
}

}  // namespace treadle::elementwise
