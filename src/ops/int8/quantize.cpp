// Checks and records the operations of `Quantize`.
#include <treadle/quantize.hpp>

#include "ops/common/enums.hpp"
#include "ops/int8/scales.hpp"
#include "quantize.treadle.hpp"

namespace treadle {
namespace int8 {
namespace {

using ops::Call;
using ops::parts;
using AffineKernel = decltype(kernels::treadle_quantize);

constexpr DType stored_types[] = {DType::u8, DType::i8, DType::u16, DType::i16, DType::i32};
constexpr auto rounded_types = std::span(stored_types).first<4>();

/// Positions have 32 bits, and a last stretch reaches past the end.
constexpr uint64_t most_elements = UINT32_MAX - stretch_size;

bool is_aligned(const Tensor& tensor) {
  return tensor.elements().alignment() >= std::min<size_t>(16, strip_size * size_of(tensor.type()));
}

DType chosen_type(const Call& call, std::optional<DType> asked, const Tensor& out, DType otherwise,
                  std::span<const DType> offered) {
  const DType type = asked.value_or(out ? out.type() : otherwise);
  ops::check_enum(call, "type", type);
  call.require(std::ranges::count(offered, type) != 0, "type", "is {}, which this operation does not give",
               name_of(type));
  return type;
}

/// Finds how scales of the shape `scales` serve values of the shape `values`.
AffinePlan lay_out(const Call& call, const QuantizeOptions& options, const Dims& values, const Dims& scales) {
  call.limit("elements", values.product(), most_elements);
  call.require(options.block_size >= 0, "block_size", "is {}, but must not be negative", options.block_size);
  AffinePlan plan{.size = static_cast<uint32_t>(values.product()), .shared = 1};
  if (scales.product() == 1 && options.block_size == 0) return plan;

  int64_t block = options.block_size;
  size_t axis = 0;
  if (block == 0 && scales.size() == values.size() && scales.size() > 1) {
    axis = std::mismatch(values.begin(), values.end() - 1, scales.begin()).first - values.begin();
    block = std::max<int64_t>(values[axis], 1);
  } else {
    axis = call.axis("axis", options.axis, values.size());
  }
  const int64_t extent = values[axis], inner = values.part(axis + 1).product();
  Dims expected{extent};
  if (block != 0) {
    expected = values;
    plan.blocks = expected[axis] = static_cast<int64_t>(parts(extent, block));
    if (options.block_size == 0) expected[axis] = 1;
  }
  call.require(scales == expected, "scale", "has shape {}, but values of {} need one scale or {}", scales.text(),
               values.text(), expected.text());
  block = std::min(block, extent);
  plan.extent = ops::Divider::by(extent);
  plan.inner = ops::Divider::by(inner);
  plan.block = ops::Divider::by(block);
  const int64_t team = strip_size * (call.device().features.has(Feature::cpu) ? cpu_team : 1);
  plan.shared = block == 0 ? inner % team == 0 : inner == 1 && block % team == 0 && extent % team == 0;
  return plan;
}

void launch(const Call& call, AffineKernel kernel, AffinePlan plan, const Tensor& from, const Tensor& scale,
            const Tensor& zero_point, const Tensor& to) {
  plan.aligned = is_aligned(from) && is_aligned(to);
  plan.from = from.type();
  plan.to = to.type();
  plan.zero_type = zero_point.type();
  call.commands().dispatch(kernel, parts(plan.size, stretch_size), plan, bytes_of(from), scale.elements().as<float>(),
                           bytes_of(zero_point), bytes_of(to));
}

/// Both directions, once the types are checked.
Tensor affine(const Call& call, AffineKernel kernel, const QuantizeOptions& options, const Tensor& x,
              const Tensor& scale, const Tensor& zero_point, const Tensor& out) {
  const Tensor& given = scale ? scale : zero_point;
  if (scale && zero_point && (scale.size() != 1 || zero_point.size() != 1))
    call.input("zero_point", zero_point, zero_point.type(), scale.shape());
  const AffinePlan plan = lay_out(call, options, x.shape(), given.shape());
  return call.write_dense(out, {x, scale, zero_point}, [&](const Tensor& target) {
    launch(call, kernel, plan, call.dense(x), widened(call, scale), call.dense(zero_point), target);
  });
}

/// Cuts rows until there are 16 groups for each multiprocessor, all that it holds, but leaves a part 16 stretches: up
/// to there one group is quicker than a second launch.
DynamicPlan cut_rows(const Call& call, uint64_t rows, uint64_t length) {
  const uint64_t stretches = std::max<uint64_t>(parts(length, stretch_size), 1);
  const uint64_t wanted = std::max<uint64_t>(uint64_t{16} * call.device().limits.compute_units / rows, 1);
  const uint64_t each = std::max<uint64_t>(parts(stretches, wanted), stretches > 16 ? 4 : stretches);
  return {.length = static_cast<uint32_t>(length),
          .parts = static_cast<uint32_t>(parts(stretches, each)),
          .part_size = static_cast<uint32_t>(each * stretch_size)};
}

/// All the tensors are dense. With no zero points, the values are symmetric.
void record_dynamic(const Call& call, const Tensor& x, int64_t rows, int64_t length, const Quantized& to) {
  DynamicPlan plan = cut_rows(call, rows, length);
  plan.aligned = is_aligned(x) && is_aligned(to.values) && (rows == 1 || length % strip_size == 0);
  plan.symmetric = !to.zero_point;
  plan.from = x.type();
  plan.to = to.values.type();
  Commands& commands = call.commands();
  const Buffer<float> ranges = plan.parts == 1 ? Buffer<float>{} : commands.scratch<float>(rows * plan.parts * 2);
  for (const bool only_measures : {true, false}) {
    plan.only_measures = only_measures;
    if (!only_measures || plan.parts > 1)
      commands.dispatch(kernels::treadle_dynamic_quantize, {plan.parts, rows}, plan, bytes_of(x), ranges,
                        bytes_of(to.values), to.scale.elements().as<float>(), bytes_of(to.zero_point));
  }
}

}  // namespace

Tensor widened(const Call& call, const Tensor& reals) {
  Tensor dense = call.dense(reals);
  if (!reals || reals.type() == DType::f32) return dense;
  const Tensor wide = call.scratch(DType::f32, reals.shape());
  launch(call, kernels::treadle_dequantize, lay_out(call, {}, reals.shape(), {}), dense, {}, {}, wide);
  return wide;
}

}  // namespace int8

Tensor Quantize::quantize(Commands& commands, const QuantizeOptions& options, const Tensor& x, const Tensor& scale,
                          const Tensor& zero_point, const Tensor& out) const {
  const ops::Call call("quantize", *this, commands);
  call.input("x", x, ops::float_types);
  call.input("scale", scale, ops::float_types);
  const DType type =
      int8::chosen_type(call, options.type, out, zero_point ? zero_point.type() : DType::u8, int8::rounded_types);
  if (zero_point) call.input("zero_point", zero_point, {&type, 1});
  return int8::affine(call, kernels::treadle_quantize, options, x, scale, zero_point,
                      call.output("out", out, type, x.shape()));
}

Tensor Quantize::dequantize(Commands& commands, const QuantizeOptions& options, const Quantized& x,
                            const Tensor& out) const {
  const ops::Call call("dequantize", *this, commands);
  call.input("x", x.values, int8::stored_types);
  if (x.scale) call.input("scale", x.scale, ops::float_types);
  if (const DType stored = x.values.type(); x.zero_point) call.input("zero_point", x.zero_point, {&stored, 1});
  const DType type = int8::chosen_type(call, options.type, out, x.scale.type(), ops::float_types);
  return int8::affine(call, kernels::treadle_dequantize, options, x.values, x.scale, x.zero_point,
                      call.output("out", out, type, x.values.shape()));
}

Quantized Quantize::dynamic_quantize(Commands& commands, const DynamicQuantizeOptions& options, const Tensor& x,
                                     const Quantized& out) const {
  const ops::Call call("dynamic_quantize", *this, commands);
  call.input("x", x, ops::float_types);
  const DType type =
      int8::chosen_type(call, options.type, out.values, options.symmetric ? DType::i8 : DType::u8, int8::byte_types);
  call.require(!options.symmetric || type == DType::i8, "type", "must be i8 to be symmetric");
  call.require(!options.symmetric || !out.zero_point, "zero_point", "is given, but symmetric values have none");
  call.require(!options.per_row || x.rank() > 0, "x", "has no axes, and so no rows");
  Dims shape = options.per_row ? x.shape() : Dims{};
  if (options.per_row) shape[x.rank() - 1] = 1;
  const int64_t rows = shape.product(), length = options.per_row ? x.extent(-1) : x.size();
  call.limit("elements with one scale", length, int8::most_elements);
  call.limit("rows", rows, UINT32_MAX);
  Quantized result{call.output("out", out.values, type, x.shape()), call.output("scale", out.scale, DType::f32, shape),
                   options.symmetric ? Tensor{} : call.output("zero_point", out.zero_point, type, shape)};
  call.require(!ops::Call::clashes(result.values, {result.scale, result.zero_point}) &&
                   !ops::Call::clashes(result.scale, {result.zero_point}),
               "out", "has parts that overlap");
  if (rows == 0) return result;

  // With empty rows there are no values, but still scales.
  const auto write = [&](const Tensor& output, const auto& record) {
    call.write(output, output.is_dense() && !ops::Call::clashes(output, {x}), record);
  };
  write(result.values, [&](const Tensor& values) {
    write(result.scale, [&](const Tensor& scales) {
      write(result.zero_point, [&](const Tensor& zeros) {
        int8::record_dynamic(call, call.dense(x), rows, length, {values, scales, zeros});
      });
    });
  });
  return result;
}

}  // namespace treadle
