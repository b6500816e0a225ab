// Products of tensors, brought into the form of a batch of matrices.
#include <algorithm>

#include "ops/common/broadcast.hpp"
#include "ops/common/enums.hpp"
#include "ops/gemm/launch.hpp"

namespace treadle {
namespace {

/// The right operand: floats of `shape`, or else one matrix of that shape that lies in panels.
struct Right {
  Tensor values;
  Dims shape = values.shape();
  bool in_panels = false;
  WeightFormat format = WeightFormat::plain;
  Tensor scales{};
};

/// The other tensors of a product, each with the same leading axes before its two own.
struct Matrices {
  Tensor lhs, product, bias, residual;
};

Dims followed_by(Dims leading, int64_t rows, int64_t columns) {
  leading.push_back(rows);
  leading.push_back(columns);
  return leading;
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
  Tensor view = tensor.try_reshaped(shape);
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

/// Whether the rows of the whole batch can be one matrix, as they all meet the same right operand.
bool joins(const Matrices& given, const Tensor& rhs) {
  for (size_t axis = 0; axis + 2 < rhs.rank(); ++axis)
    if (rhs.shape()[axis] > 1 && rhs.strides()[axis] != 0) return false;
  const int64_t rows = given.product.size() / given.product.extent(-1);
  return std::ranges::all_of(ops::Inputs{given.lhs, given.product, given.residual}, [&](const Tensor& tensor) {
    return !tensor || tensor.try_reshaped({rows, tensor.extent(-1)});
  });
}

void record(const ops::Call& call, const MatmulOptions& options, const Matrices& given, Right right) {
  const int64_t k = given.lhs.extent(-1), n = right.shape.back(), columns = given.product.extent(-1);
  int64_t m = given.product.extent(-2), batch = given.product.size() / (m * columns);
  if (right.in_panels || joins(given, right.values)) {
    m *= std::exchange(batch, 1);
    while (!right.in_panels && right.values.rank() > 2) right.values = right.values.select(0, 0);
  }
  const Tensor lhs = as_batch(call, given.lhs, {batch, m, k}, !right.in_panels);
  const Tensor rhs = right.in_panels ? right.values : as_batch(call, right.values, {batch, k, n}, true);
  const Tensor residual = as_batch(call, given.residual, {batch, m, columns}, false);

  // Any bias but a plain row is copied to the product first, and read from there.
  const Tensor& bias = given.bias;
  const bool row_bias = bias && options.beta == 1 && one_row(bias), preloaded = bias && !row_bias;
  const Tensor product = given.product.try_reshaped({batch, m, columns});
  using enum ops::Call::InPlace;
  const bool direct = writable(product) && !ops::Call::clashes(product, {lhs, rhs}) &&
                      !ops::Call::clashes(given.product, {bias}, preloaded ? if_same_view : never) &&
                      !ops::Call::clashes(product, {residual}, preloaded ? never : if_same_view);

  const GemmProblem problem{.m = m,
                            .n = n,
                            .k = k,
                            .batch = batch,
                            .transpose_lhs = !row_major(lhs),
                            .transpose_rhs = right.in_panels || row_major(rhs.transposed()),
                            .alpha = options.alpha,
                            .beta = preloaded ? options.beta : 0};
  gemm::Job job{.input = lhs.type(),
                .output = given.product.type(),
                .plan = gemm::check_sizes(problem),
                .activation = options.activation,
                .gated = options.gated,
                .in_panels = right.in_panels,
                .format = right.format,
                .scales = right.scales.elements()};
  const auto place = [](const Tensor& matrices, gemm::Layout& layout) {
    layout.rows = matrices.extent(1), layout.columns = matrices.extent(2);
    return gemm::place("operand", matrices.elements(), matrices.type(), layout_of(matrices), matrices.extent(0),
                       layout);
  };
  job.lhs = place(problem.transpose_lhs ? lhs.transposed() : lhs, job.plan.lhs);
  job.rhs = right.in_panels ? rhs.elements() : place(problem.transpose_rhs ? rhs.transposed() : rhs, job.plan.rhs);
  if (right.in_panels) job.plan.rhs.stride = k, job.plan.rhs.alignment = 16;
  if (row_bias) job.bias = place({bias.elements(), bias.type(), {1, 1, n}}, job.plan.bias);
  if (residual) job.residual = place(residual, job.plan.residual);
  call.write(given.product, direct, [&](const Tensor& target) {
    if (preloaded && !ops::Call::clashes(target, {bias})) call.copy(bias, target);
    job.product = place(direct ? product : target.reshaped({batch, m, columns}), job.plan.product);
    gemm::run(call, job, options.variant);
  });
}

/// `names` are those of the two operands.
Tensor multiply(const ops::Call& call, const MatmulOptions& options, const Tensor& a, Right b, const Tensor& out,
                std::array<const char*, 2> names) {
  call.input(names[0], a, ops::float_types);
  call.input(names[1], b.values, std::array{b.format == WeightFormat::plain ? a.type() : DType::u32});
  call.require(a.rank() > 0, names[0], "has no axes");
  call.require(!b.shape.empty(), names[1], "has no axes");
  const bool has_columns = b.shape.size() > 1;
  if (!has_columns) b = {b.values.reshaped({b.shape[0], 1})};
  const Tensor lhs = a.rank() == 1 ? a.reshaped({1, a.size()}) : a;
  const int64_t m = lhs.extent(-2), k = lhs.extent(-1), n = b.shape.back(), depth = b.shape[b.shape.size() - 2];
  call.require(depth == k, names[1], "has {} elements to each sum, but {} has {}", depth, names[0], k);
  call.require(!options.gated || n % 2 == 0, names[1], "gives {} columns, which a gate cannot halve", n);
  const int64_t columns = options.gated ? n / 2 : n;
  const Dims batch =
      ops::broadcast_shape(call, names[1], lhs.shape().part(0, lhs.rank() - 2), b.shape.part(0, b.shape.size() - 2));
  const Dims whole = followed_by(batch, m, columns);
  Dims shape = batch;
  if (a.rank() > 1) shape.push_back(m);
  if (has_columns) shape.push_back(columns);

  const DType type = options.type.value_or(out && out.type() == DType::f32 ? DType::f32 : a.type());
  ops::check_enum(call, "type", type);
  call.require(type == a.type() || type == DType::f32, "type", "is {}, but must be f32 or the operands' type",
               name_of(type));
  ops::check_enum(call, "activation", options.activation);
  const auto added = [&](const char* argument, const Tensor& tensor) -> Tensor {
    if (!tensor) return {};
    call.input(argument, tensor, {&type, 1});
    return ops::broadcast(call, argument, tensor, shape).reshaped(whole);
  };
  const bool gated_bias = options.gated && options.bias;
  if (gated_bias) call.input("bias", options.bias, type, {n});
  call.require(!gated_bias || options.beta == 1, "beta", "must be 1 with a gate");
  const Tensor bias = gated_bias ? call.dense(options.bias) : added("bias", options.bias);
  const Tensor residual = added("residual", options.residual);
  Tensor result = call.output("out", out, type, shape);
  if (result.size() == 0) return result;
  if (!b.in_panels) b.values = b.values.broadcast_to(followed_by(batch, k, n));
  record(call, options,
         {lhs.broadcast_to(followed_by(batch, m, k)), result.reshaped(whole), options.beta == 0 ? Tensor() : bias,
          residual},
         b);
  return result;
}

}  // namespace

Tensor Gemm::matmul(Commands& commands, const MatmulOptions& options, const Tensor& a, const Tensor& b,
                    const Tensor& out) const {
  return multiply(ops::Call("matmul", *this, commands), options, a, {b}, out, {"a", "b"});
}

Tensor Gemm::linear(Commands& commands, const MatmulOptions& options, const Tensor& x, const Tensor& weights,
                    const Tensor& out) const {
  const ops::Call call("linear", *this, commands);
  call.input("weights", weights);
  call.require(weights.rank() == 2, "weights", "has shape {}, but must be [outputs, inputs]", weights.shape().text());
  return multiply(call, options, x, {weights.transposed()}, out, {"x", "weights"});
}

Tensor Gemm::linear(Commands& commands, const MatmulOptions& options, const Tensor& x, const GemmWeights& weights,
                    const Tensor& out) const {
  // Only panels have three axes.
  if (weights.words_.rank() != 3) return linear(commands, options, x, weights.words_, out);
  return multiply(ops::Call("linear", *this, commands), options, x,
                  {weights.words_, {weights.inputs_, weights.outputs_}, true, weights.format_, weights.scales_}, out,
                  {"x", "weights"});
}

}  // namespace treadle
