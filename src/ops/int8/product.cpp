#include "ops/int8/product.hpp"

#include "ops/common/axes.hpp"
#include "ops/common/enums.hpp"

namespace treadle::int8 {
namespace {

using ops::Call;

/// The tensors of a product: five of each operand in this order, and then the result.
enum Part : uint8_t { bytes, zeros, scales, bias, sums, side_parts, result = 2 * side_parts, part_count };
using Parts = std::array<Tensor, part_count>;
using Axes = ops::Axes<part_count>;

/// The product's axes but its columns. The rows come last, and take in the batch as far as the right operand repeats.
Axes rows_and_batch(const Parts& parts) {
  const size_t batch_rank = parts[result].rank() - 2;
  Axes axes{.shape = parts[result].shape().part(0, batch_rank + 1)};
  for (size_t i = 0; i < part_count; ++i) {
    // The line is the last axis of a term, and the last but one of the others.
    const size_t rank = parts[i] ? parts[i].rank() - (i % side_parts == bytes ? 1 : 0) : 0;
    for (size_t axis = 0; axis <= batch_rank; ++axis) {
      const size_t own = axis + rank - (batch_rank + 1);
      const bool moves = own < rank && parts[i].shape()[own] > 1 && (axis < batch_rank || i / side_parts != 1);
      axes.strides[i].push_back(moves ? parts[i].strides()[own] : 0);
    }
  }
  axes = axes.merged();
  const bool has_rows = std::all_of(&axes.strides[side_parts], &axes.strides[result],
                                    [](const Dims& strides) { return strides.back() == 0; });
  if (!has_rows) axes.shape.push_back(1);
  if (axes.rank() == 1) axes.shape.insert(0, 1);
  for (Dims& strides : axes.strides)
    if (strides.size() < axes.rank()) strides.insert(has_rows ? 0 : strides.size(), 0);
  return axes;
}

/// Records one launch: the matrices along `batch_axis`, from the origins of `axes`.
void launch_batch(const Call& call, const Variant& variant, const Parts& parts, const Axes& axes, size_t batch_axis,
                  Terms terms) {
  const int64_t batch = axes.shape[batch_axis], m = axes.shape.back(), n = parts[result].extent(-1);
  const auto line_step = [&](size_t i) {
    if (i / side_parts != 1) return axes.strides[i].back();
    return parts[i].rank() != 0 ? parts[i].stride(i % side_parts == bytes ? -2 : -1) : 0;
  };
  const auto memory = [&](size_t i) {
    const AnyBuffer& all = parts[i].elements();
    const size_t skipped = all.empty() ? 0 : axes.origins[i] * size_of(parts[i].type());
    return all.slice_bytes(skipped, all.size_bytes() - skipped);
  };
  const auto term = [&](size_t i) {
    call.limit("scales, zero points or sums", parts[i].elements().size_bytes() / size_of(parts[i].type()), UINT32_MAX);
    return Term{memory(i).as<uint8_t>(), static_cast<uint32_t>(line_step(i)),
                static_cast<uint32_t>(axes.strides[i][batch_axis])};
  };
  for (auto [side, first] : {std::pair{&terms.rows, 0}, {&terms.columns, +side_parts}}) {
    side->zeros = term(first + zeros), side->sums = term(first + sums), side->scales = term(first + scales);
    if (parts[first + bias]) terms.bias = term(first + bias);
  }
  const auto matrices = [&](size_t i, int64_t rows) {
    const int64_t columns = parts[i].extent(-1);
    return Matrices{memory(i), rows, columns, rows > 1 ? line_step(i) : columns, axes.strides[i][batch_axis]};
  };
  launch(call, variant, batch, matrices(bytes, m), matrices(side_parts + bytes, n), matrices(result, m), terms);
}

/// A launch takes the longest of the batch's axes, and the rest are gone through here.
void launch_all(const Call& call, const Variant& variant, const Parts& parts, Axes axes, const Terms& terms) {
  const size_t longest = std::max_element(axes.shape.begin(), axes.shape.end() - 1) - axes.shape.begin();
  if (axes.rank() == 2) return launch_batch(call, variant, parts, axes, longest, terms);
  const size_t axis = longest == 0 ? 1 : 0;
  Axes rest = axes;
  rest.erase(axis);
  for (int64_t position = 0; position < axes.shape[axis]; ++position) {
    launch_all(call, variant, parts, rest, terms);
    for (size_t i = 0; i < part_count; ++i) rest.origins[i] += axes.strides[i][axis];
  }
}

Parts parts_of(const Lines& left, const Lines& right, const Tensor& out) {
  return {left.bytes,  left.zeros,   left.scales, left.bias,  left.sums, right.bytes,
          right.zeros, right.scales, right.bias,  right.sums, out};
}

/// The result's rows are contiguous, and it has no negative stride.
void record(const Call& call, const Int8Options& options, Lines& left, Lines& right, const Tensor& out) {
  // The rows that share a right operand, if the operands turn out to be dense.
  const int64_t n = out.extent(-1), rights = right.bytes.shape().part(0, right.bytes.rank() - 2).product();
  const int64_t m = rights == 1 ? out.size() / n : out.extent(-2);
  const Variant variant = choose(call, options.variant, m, n, padded(left.depth), out.size() / (m * n));
  const auto [left_type, right_type] = operand_types(variant, left.bytes.type(), right.bytes.type());
  const auto needs_sums = [&](const Lines& other, DType type) {
    return !variant.sums_lines() && (other.zeros || other.source != type);
  };
  bring_into_form(call, left, left_type, needs_sums(right, right_type));
  bring_into_form(call, right, right_type, needs_sums(left, left_type));
  const Parts parts = parts_of(left, right, out);
  launch_all(call, variant, parts, rows_and_batch(parts), common_terms(call, options, left, right, out.type()));
}

}  // namespace

DType result_type(const Call& call, const Int8Options& options, bool operands_are_scaled, const Tensor& out) {
  using enum DType;
  const DType usual = options.zero_point    ? options.zero_point.type()
                      : options.scale       ? u8
                      : operands_are_scaled ? f32
                                            : i32;
  const DType type = options.type.value_or(out ? out.type() : usual);
  ops::check_enum(call, "type", type);
  const bool is_byte = type == u8 || type == i8;
  call.require(is_byte || type == i32 || std::ranges::count(ops::float_types, type) != 0, "type",
               "is {}, but must be i32, f32, f16, bf16, u8 or i8", name_of(type));
  ops::check_enum(call, "activation", options.activation);
  if (options.bias) call.input("bias", options.bias, std::array{i32, f32, f16, bf16});
  call.require(type != i32 || (!operands_are_scaled && options.activation == Activation::none &&
                               (!options.bias || options.bias.type() == i32)),
               "type", "is i32, which takes no scales, no activation and only a bias of i32");
  if (!is_byte) {
    call.require(!options.scale && !options.zero_point, "type", "is {}, which has no scale or zero point",
                 name_of(type));
    return type;
  }
  call.input("scale", options.scale, ops::float_types);
  call.require(options.scale.size() == 1, "scale", "must be one number");
  if (options.zero_point) call.input("zero_point", options.zero_point, std::array{type});
  call.require(options.zero_point.size() == 1, "zero_point", "must be one number");
  return type;
}

Terms common_terms(const Call& call, const Int8Options& options, const Lines& left, const Lines& right, DType type) {
  const auto side = [](const Lines& lines) {
    return Side{.toggle = lines.source == DType::i8 ? 0x80U : 0, .shift = lines.bytes.type() == DType::i8 ? -128U : 0};
  };
  return {.rows = side(left),
          .columns = side(right),
          .scale = widened(call, options.scale).elements().as<float>(),
          .zero_point = bytes_of(options.zero_point),
          .depth = static_cast<uint32_t>(left.depth),
          .bias_is_whole = options.bias.type() == DType::i32,
          .bias_by_row = static_cast<bool>(left.bias),
          .activation = options.activation,
          .type = type};
}

void multiply(const Call& call, const Int8Options& options, Lines left, Lines right, const Tensor& out) {
  if (out.size() == 0) return;
  const bool clashes = Call::clashes(out, {left.bytes, left.zeros, left.scales, left.bias, right.bytes, right.zeros,
                                           right.scales, right.bias, options.scale, options.zero_point});
  const auto contiguous = [&](int64_t axis) {
    return !clashes && out.origin() == 0 && (out.extent(axis) == 1 || out.stride(axis) == 1);
  };
  // The operands may change places, which also makes a product with one column a thin one.
  if (contiguous(-2) && out.extent(-2) > 1 && (!contiguous(-1) || (out.extent(-1) == 1 && out.rank() == 2)))
    return record(call, options, right, left, out.transposed());
  call.write(out, contiguous(-1), [&](const Tensor& target) { record(call, options, left, right, target); });
}

}  // namespace treadle::int8
