// Checks the matrix products of `Int8Gemm`.
#include "ops/common/broadcast.hpp"
#include "ops/int8/product.hpp"

namespace treadle {
namespace {

int8::Lines columns_of(const ops::Call& call, const Quantized& b) {
  return int8::lines_of(call, {"b", "b_scale", "b_zero_point"}, b, -2);
}

Tensor multiply_by(const ops::Call& call, const Int8Options& options, const Quantized& a, int8::Lines right,
                   size_t right_rank, const Tensor& out) {
  const int8::Lines left = int8::lines_of(call, {"a", "a_scale", "a_zero_point"}, a, -1);
  call.require(left.depth == right.depth, "b", "has {} elements to each sum, but a has {}", right.depth, left.depth);
  const auto batch_of = [](const Tensor& bytes) { return bytes.shape().part(0, bytes.rank() - 2); };
  Dims shape = ops::broadcast_shape(call, "b", batch_of(left.bytes), batch_of(right.bytes)), whole = shape;
  const int64_t m = left.bytes.extent(-2), n = right.bytes.extent(-2);
  whole.push_back(m), whole.push_back(n);
  if (a.values.rank() > 1) shape.push_back(m);
  if (right_rank > 1) shape.push_back(n);

  Tensor result = call.output("out", out, int8::result_type(call, options, left.scales || right.scales, out), shape);
  right.bias = int8::term_for(call, "bias", options.bias, {n});
  int8::multiply(call, options, left, std::move(right), result.reshaped(whole));
  return result;
}

}  // namespace

Tensor Int8Gemm::matmul(Commands& commands, const Int8Options& options, const Quantized& a, const Quantized& b,
                        const Tensor& out) const {
  const ops::Call call("int8_matmul", *this, commands);
  return multiply_by(call, options, a, columns_of(call, b), b.values.rank(), out);
}

Tensor Int8Gemm::matmul(Commands& commands, const Int8Options& options, const Quantized& a, const Int8Weights& b,
                        const Tensor& out) const {
  const ops::Call call("int8_matmul", *this, commands);
  call.input("b", b.columns_.bytes);
  return multiply_by(call, options, a, b.columns_, b.shape().size(), out);
}

Int8Weights Int8Gemm::pack(Commands& commands, const Quantized& b) const {
  const ops::Call call("int8_pack", *this, commands);
  return {int8::packed(call, columns_of(call, b)), b.values.shape()};
}

}  // namespace treadle
