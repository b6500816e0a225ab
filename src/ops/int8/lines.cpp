#include "ops/int8/lines.hpp"

#include <bit>

#include "int8_lines.treadle.hpp"
#include "ops/common/broadcast.hpp"

namespace treadle::int8 {
namespace {

using ops::Call;

Dims leading(const Tensor& tensor) { return tensor.shape().part(0, tensor.rank() - 1); }

Dims padded_shape(const Lines& lines) {
  Dims shape = leading(lines.bytes);
  shape.push_back(padded(lines.depth));
  return shape;
}

/// Whether each line is a run of whole aligned `unit`s of bytes, and no stride is shorter than one.
bool in_units(const Tensor& bytes, uint32_t unit) {
  if (bytes.extent(-1) % unit != 0) return false;
  if (bytes.size() == 0) return true;
  for (size_t axis = 0; axis + 1 < bytes.rank(); ++axis)
    if (const int64_t stride = bytes.strides()[axis]; bytes.shape()[axis] > 1)
      if (stride < bytes.extent(-1) || stride % unit != 0) return false;
  return bytes.stride(-1) == 1 && bytes.elements().alignment() >= unit;
}

bool in_pieces(const Lines& lines) {
  return lines.bytes.extent(-1) == padded(lines.depth) && in_units(lines.bytes, piece_bytes);
}

/// Writes the lines to `to`, which has their padded shape and is dense, and their sums to `sums`. Either may be absent.
void rewrite(const Call& call, Lines& lines, Tensor to, const Tensor& sums) {
  const int64_t count = leading(lines.bytes).product(), length = padded(lines.depth);
  call.limit("rows or columns", count, UINT32_MAX - line_threads);
  const DType type = to ? to.type() : lines.bytes.type();
  const bool flips = type != lines.bytes.type();
  Tensor from = in_units(lines.bytes, 4) ? lines.bytes.try_reshaped({count, lines.bytes.extent(-1)}) : Tensor{};
  bool writes = static_cast<bool>(to);
  if (!from) {
    if (!to) to = call.scratch(type, padded_shape(lines));
    call.copy(lines.bytes.slice(-1, 0, lines.depth).viewed_as(type), to.slice(-1, 0, lines.depth));
    from = to.reshaped({count, length});
    writes = flips || length != lines.depth;
  }
  if (writes || sums) {
    // A GPU's thread takes about two pieces, unless that would make a team wider than a warp.
    const auto team_bits = std::min<uint32_t>(std::bit_width<uint64_t>(length / (4 * piece_bytes)), 5);
    const uint32_t team = call.device().features.has(Feature::cpu) ? cpu_team : 1U << team_bits;
    const LinePlan plan{.stride = static_cast<uint64_t>(from.stride(0)),
                        .count = static_cast<uint32_t>(count),
                        .depth = static_cast<uint32_t>(lines.depth),
                        .team_bits = team_bits,
                        .flip = flips ? 0x80808080 : 0,
                        .is_signed = type == DType::i8,
                        .in_pieces = in_units(from, piece_bytes)};
    call.commands().dispatch(kernels::treadle_int8_lines, ops::parts(count, line_threads / team), plan,
                             from.elements().as<uint32_t>(), (writes ? to : Tensor{}).elements().as<uint32_t>(),
                             sums.elements().as<uint32_t>());
  }
  if (to) lines.bytes = to;
  lines.sums = sums;
}

}  // namespace

Tensor term_for(const Call& call, const char* argument, const Tensor& term, const Dims& lines) {
  if (!term) return {};
  if (term.size() != 1) ops::check_broadcast(call, argument, term.shape(), lines);
  const Tensor ready = term.type() == DType::f16 || term.type() == DType::bf16 ? widened(call, term) : call.dense(term);
  return (term.size() == 1 ? ready.reshaped({}) : ready).broadcast_to(lines);
}

void check_operand(const Call& call, const Names& names, const Quantized& operand) {
  const Tensor& values = operand.values;
  call.input(names.values, values, byte_types);
  call.require(values.rank() > 0, names.values, "has no axes");
  if (operand.scale) call.input(names.scale, operand.scale, ops::float_types);
  if (operand.zero_point) call.input(names.zero_point, operand.zero_point, std::array{values.type()});
}

Lines lines_of(const Call& call, const Names& names, const Quantized& operand, int64_t depth_axis) {
  check_operand(call, names, operand);
  const Tensor& values = operand.values;
  const Tensor bytes = values.rank() == 1 ? values.reshaped({1, values.size()})
                       : depth_axis == -1 ? values
                                          : values.transposed();
  call.limit("elements to each sum", bytes.extent(-1), INT32_MAX - piece_bytes);
  const auto term = [&](const char* argument, const Tensor& given) {
    Dims shape = leading(bytes);
    if (given.rank() < 2) return term_for(call, argument, given, shape);
    shape.insert(shape.size() + 1 + depth_axis, 1);
    return term_for(call, argument, given, shape).select(depth_axis, 0);
  };
  return {.bytes = bytes,
          .depth = bytes.extent(-1),
          .source = values.type(),
          .zeros = term(names.zero_point, operand.zero_point),
          .scales = term(names.scale, operand.scale)};
}

int64_t padded(int64_t depth) { return static_cast<int64_t>(ops::parts(depth, piece_bytes) * piece_bytes); }

void bring_into_form(const Call& call, Lines& lines, DType type, bool wants_sums) {
  const bool stays = in_pieces(lines) && lines.bytes.type() == type;
  if (!wants_sums) lines.sums = {};
  if (stays && (lines.sums || !wants_sums)) return;
  rewrite(call, lines, stays ? Tensor{} : call.scratch(type, padded_shape(lines)),
          wants_sums ? call.scratch(DType::i32, leading(lines.bytes)) : Tensor{});
}

Lines packed(const Call& call, const Lines& lines) {
  Lines result = lines;
  rewrite(call, result, call.fresh(DType::i8, padded_shape(lines)), call.fresh(DType::i32, leading(lines.bytes)));
  for (Tensor* term : {&result.zeros, &result.scales}) {
    if (!*term) continue;
    const Tensor copy = call.fresh(term->type(), term->shape());
    call.copy(std::exchange(*term, copy), copy);
  }
  return result;
}

}  // namespace treadle::int8
