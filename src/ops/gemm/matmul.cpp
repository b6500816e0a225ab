// Products of tensors, brought into the form of a batch of matrices.
#include <algorithm>

#include <treadle/gemm.hpp>

#include "ops/common/call.hpp"

namespace treadle {
namespace {

/// The tensors of a product, each with the same leading axes before its two own.
struct Matrices {
  Tensor lhs, rhs, product, residual;
};

Dims followed_by(Dims leading, int64_t rows, int64_t columns) {
  leading.push_back(rows);
  leading.push_back(columns);
  return leading;
}

/// Whether NumPy's rule repeats `shape` to `whole`.
bool repeats_to(const Dims& shape, const Dims& whole) {
  if (shape.size() > whole.size()) return false;
  return std::ranges::equal(shape, whole.part(whole.size() - shape.size()),
                            [](int64_t own, int64_t wanted) { return own == wanted || own == 1; });
}

/// The leading axes that two operands of rank 2 or more broadcast to.
Dims batch_shape(const ops::Call& call, const Tensor& a, const Tensor& b) {
  const Dims left = a.shape().part(0, a.rank() - 2), right = b.shape().part(0, b.rank() - 2);
  Dims batch = left.size() > right.size() ? left : right;
  const Dims& other = left.size() > right.size() ? right : left;
  for (size_t own = 0, axis = batch.size() - other.size(); own < other.size(); ++own, ++axis)
    if (batch[axis] == 1) batch[axis] = other[own];
  call.require(repeats_to(other, batch), "b", "has leading axes {}, which do not broadcast with {}", right.text(),
               left.text());
  return batch;
}

/// Whether a tensor [batch, rows, columns] can be described by a `MatrixLayout`.
bool row_major(const Tensor& matrices) {
  return (matrices.extent(2) <= 1 || matrices.stride(2) == 1) &&
         (matrices.extent(1) <= 1 || matrices.stride(1) >= matrices.extent(2)) &&
         (matrices.extent(0) <= 1 || matrices.stride(0) >= 0);
}

MatrixLayout layout_of(const Tensor& matrices) {
  return {.stride = matrices.extent(1) > 1 ? matrices.stride(1) : matrices.extent(2),
          .batch_stride = matrices.extent(0) > 1 ? matrices.stride(0) : 0};
}

/// `tensor` as [batch, rows, columns], copied unless it is then row-major or, if that will do, column-major.
Tensor as_batch(const ops::Call& call, const Tensor& tensor, const Dims& shape, bool either_way) {
  if (!tensor) return {};
  const Tensor view = tensor.try_reshaped(shape);
  if (view && (row_major(view) || (either_way && row_major(view.transposed())))) return view;
  // A matrix that only repeats is copied once.
  if (view && shape[0] > 1 && view.stride(0) == 0) return call.dense(view.slice(0, 0, 1)).broadcast_to(shape);
  return call.dense(tensor).reshaped(shape);
}

/// Whether `product` [batch, rows, columns] is laid out so that a kernel can write it.
bool writable(const Tensor& product) {
  if (!product || !row_major(product)) return false;
  const int64_t batch = product.extent(0), rows = product.extent(1), columns = product.extent(2);
  return batch == 1 || rows == 1 || product.stride(0) >= (rows - 1) * product.stride(1) + columns ||
         product.stride(1) >= (batch - 1) * product.stride(0) + columns;
}

/// Whether a tensor holds the same contiguous row at every position of its other axes.
bool one_row(const Tensor& tensor) {
  for (size_t axis = 0; axis + 1 < tensor.rank(); ++axis)
    if (tensor.shape()[axis] > 1 && tensor.strides()[axis] != 0) return false;
  return tensor.extent(-1) == 1 || tensor.stride(-1) == 1;
}

void record(const ops::Call& call, const Gemm& family, const MatmulOptions& options, const Matrices& given,
            const Tensor& bias) {
  const int64_t n = given.product.extent(-1), k = given.lhs.extent(-1);
  int64_t m = given.product.extent(-2), batch = given.product.size() / (m * n);
  Tensor right = given.rhs;
  // With one right operand for all, the rows of the whole batch are one matrix.
  if (const Tensor all = right.try_reshaped({batch, k, n}); all && (k == 0 || all.stride(0) == 0)) {
    const auto joins = [&](const Tensor& rows, int64_t length) {
      return !rows || static_cast<bool>(rows.try_reshaped({batch * m, length}));
    };
    if (joins(given.lhs, k) && joins(given.product, n) && joins(given.residual, n)) {
      right = all.slice(0, 0, 1);
      m *= std::exchange(batch, 1);
    }
  }
  const Tensor lhs = as_batch(call, given.lhs, {batch, m, k}, true), rhs = as_batch(call, right, {batch, k, n}, true);
  const Tensor residual = as_batch(call, given.residual, {batch, m, n}, false);

  // Any bias but a plain row is copied to the product first, and read from there.
  const bool row_bias = bias && options.beta == 1 && one_row(bias), preloaded = bias && !row_bias;
  Tensor product = given.product.try_reshaped({batch, m, n});
  using enum ops::Call::InPlace;
  const bool direct = writable(product) && !ops::Call::clashes(product, {lhs, rhs}) &&
                      !ops::Call::clashes(given.product, {bias}, preloaded ? if_same_view : never) &&
                      !ops::Call::clashes(product, {residual}, preloaded ? never : if_same_view);
  if (!direct) product = call.scratch(given.product.type(), {batch, m, n});
  const Tensor target = direct ? given.product : product.reshaped(given.product.shape());
  if (preloaded && !ops::Call::clashes(target, {bias})) call.copy(bias, target);

  GemmProblem problem{.m = m,
                      .n = n,
                      .k = k,
                      .batch = batch,
                      .transpose_lhs = !row_major(lhs),
                      .transpose_rhs = row_major(rhs.transposed()),
                      .product = layout_of(product),
                      .alpha = options.alpha,
                      .beta = preloaded ? options.beta : 0,
                      .activation = options.activation,
                      .variant = options.variant};
  problem.lhs = layout_of(problem.transpose_lhs ? lhs.transposed() : lhs);
  problem.rhs = layout_of(problem.transpose_rhs ? rhs.transposed() : rhs);
  if (row_bias) problem.bias = bias.elements();
  if (residual) problem.residual = residual.elements(), problem.residual_layout = layout_of(residual);
  Gemm(family.device(), lhs.type(), product.type(), family.mode())
      .encode(call.commands(), problem, lhs.elements(), rhs.elements(), product.elements());
  if (!direct) call.copy(target, given.product);
}

/// `names` are those of the two operands.
Tensor multiply(const ops::Call& call, const Gemm& family, const MatmulOptions& options, const Tensor& a,
                const Tensor& b, const Tensor& out, std::array<const char*, 2> names) {
  call.input(names[0], a, ops::float_types);
  call.input(names[1], b, std::array{a.type()});
  call.require(a.rank() > 0, names[0], "has no axes");
  call.require(b.rank() > 0, names[1], "has no axes");
  const Tensor lhs = a.rank() == 1 ? a.reshaped({1, a.size()}) : a, rhs = b.rank() == 1 ? b.reshaped({b.size(), 1}) : b;
  const int64_t m = lhs.extent(-2), k = lhs.extent(-1), n = rhs.extent(-1);
  call.require(rhs.extent(-2) == k, names[1], "has {} elements to each sum, but {} has {}", rhs.extent(-2), names[0],
               k);
  const Dims batch = batch_shape(call, lhs, rhs), whole = followed_by(batch, m, n);
  Dims shape = batch;
  if (a.rank() > 1) shape.push_back(m);
  if (b.rank() > 1) shape.push_back(n);

  const DType type = options.type.value_or(out && out.type() == DType::f32 ? DType::f32 : a.type());
  call.require(type == a.type() || type == DType::f32, "type", "is {}, but must be f32 or the operands' type",
               name_of(type));
  call.require(options.activation <= Activation::sigmoid, "activation", "is not one of treadle::Activation");
  const auto added = [&](const char* argument, const Tensor& tensor) -> Tensor {
    if (!tensor) return {};
    call.input(argument, tensor, {&type, 1});
    call.require(repeats_to(tensor.shape(), shape), argument, "has shape {}, which does not broadcast to {}",
                 tensor.shape().text(), shape.text());
    return tensor.broadcast_to(shape).reshaped(whole);
  };
  const Tensor bias = added("bias", options.bias), residual = added("residual", options.residual);
  Tensor result = call.output("out", out, type, shape);
  if (result.size() == 0) return result;
  record(call, family, options,
         {lhs.broadcast_to(followed_by(batch, m, k)), rhs.broadcast_to(followed_by(batch, k, n)),
          result.reshaped(whole), residual},
         options.beta == 0 ? Tensor() : bias);
  return result;
}

}  // namespace

Tensor Gemm::matmul(Commands& commands, const MatmulOptions& options, const Tensor& a, const Tensor& b,
                    const Tensor& out) const {
  return multiply(ops::Call("matmul", *this, commands), *this, options, a, b, out, {"a", "b"});
}

Tensor Gemm::linear(Commands& commands, const MatmulOptions& options, const Tensor& x, const Tensor& weights,
                    const Tensor& out) const {
  const ops::Call call("linear", *this, commands);
  call.input("weights", weights);
  call.require(weights.rank() == 2, "weights", "has shape {}, but must be [outputs, inputs]", weights.shape().text());
  return multiply(call, *this, options, x, weights.transposed(), out, {"x", "weights"});
}

}  // namespace treadle
