// Checks and records the rotary embedding.
#include <cmath>
#include <numbers>

#include "attention_rotate.treadle.hpp"
#include "ops/attention/operands.hpp"
#include "ops/common/broadcast.hpp"

namespace treadle {
namespace {

using namespace attention;

/// `tensor` with contiguous rows.
Tensor with_rows(const ops::Call& call, const Tensor& tensor) {
  return has_aligned_rows(tensor, static_cast<int64_t>(size_of(tensor.type()))) ? tensor : call.dense(tensor);
}

/// A table as [batch or 1, 1, rows, pairs].
Tensor table_of(const ops::Call& call, const char* argument, const Tensor& table, const Tensor& x, int64_t pairs) {
  const DType types[] = {DType::f32, x.type()};
  call.input(argument, table, std::span(types, x.type() == DType::f32 ? 1 : 2));
  call.require(table.rank() == 2 || table.rank() == 3, argument, "has {} axes, but must have 2 or 3", table.rank());
  call.require(table.extent(-1) == pairs, argument, "has {} columns, but {} pairs turn", table.extent(-1), pairs);
  call.limit("positions", table.extent(-2), max_length);
  if (table.rank() == 3) ops::check_broadcast(call, argument, table.shape(), {x.extent(0), x.extent(2), pairs});
  return with_rows(call, with_four_axes(call, argument, table).transposed(0, 1));
}

/// Four pairs to a thread make accesses of 8 or 16 bytes.
bool takes_quads(const RotaryPlan& plan, std::initializer_list<Tensor> tensors) {
  return plan.pairs % 4 == 0 && std::ranges::all_of(tensors, [](const Tensor& tensor) {
           return has_aligned_rows(tensor, 4 * static_cast<int64_t>(size_of(tensor.type())));
         });
}

}  // namespace

Tensor Attention::rotate(Commands& commands, const RotaryOptions& options, const Tensor& x, const Tensor& out) const {
  const ops::Call call("rotate", *this, commands);
  call.input("x", x, ops::float_types);
  Tensor from = with_four_axes(call, "x", x);
  const int64_t batch = from.extent(0), heads = from.extent(1), tokens = from.extent(2), head_size = from.extent(3);
  const int64_t size = options.size == 0 ? head_size : options.size;
  call.require(size >= 0 && size <= head_size && size % 2 == 0, "size", "is {}, but must be even and at most {}", size,
               head_size);
  const Tensor result = call.output("out", out, x.type(), x.shape());
  const Numbers positions = numbers_of(call, "position", options.position, batch);
  const Numbers ids =
      options.position_ids ? numbers_of(call, "position_ids", options.position_ids, batch, tokens) : Numbers{};

  RotaryPlan plan{.type = element_of(x),
                  .table_type = element_of(options.cos),
                  .positions = positions.integers,
                  .ids = ids.integers};
  Tensor cos, sin;
  if (options.cos || options.sin) {
    cos = table_of(call, "cos", options.cos, from, size / 2);
    call.input("sin", options.sin, cos.type(), options.cos.shape());
    sin = table_of(call, "sin", options.sin, from, size / 2);
    const bool by_token = options.cos.rank() == 3, counted = positions.constant() && !options.position_ids;
    const int64_t first = options.position.constant;
    plan.table_rows = by_token ? -1 : cos.extent(2);
    call.require(!by_token || (counted && first == 0), "cos", "has a row for each token, but positions are also given");
    call.require(by_token || !counted || (first >= 0 && first <= plan.table_rows - tokens), "position",
                 "is {} for {} tokens, but the tables have {} rows", first, tokens, plan.table_rows);
  } else {
    call.require(options.base >= 1 && std::isfinite(options.base), "base", "is {}, but must be at least 1",
                 options.base);
    call.limit("elements that turn without tables", size, max_head_size);
    for (int64_t pair = 0; pair < size / 2; ++pair) {
      const double angle = std::pow(options.base, -2.0 * static_cast<double>(pair) / static_cast<double>(size));
      plan.frequencies[pair] = static_cast<uint64_t>(angle / std::numbers::pi * 0x1p63);
    }
  }
  if (result.size() == 0) return result;
  call.limit("elements in a sequence", heads * tokens * head_size, UINT32_MAX);

  from = with_rows(call, from);
  const Tensor whole = with_four_axes(call, "out", result);
  const bool direct = has_aligned_rows(whole, static_cast<int64_t>(size_of(x.type()))) &&
                      !ops::Call::clashes(whole, {from}, ops::Call::InPlace::if_same_view) &&
                      !ops::Call::clashes(whole, {cos, sin, options.position.tensor, options.position_ids});
  call.write(whole, direct, [&](const Tensor& to) {
    plan.in = layout_of(from), plan.out = layout_of(to), plan.cos = layout_of(cos), plan.sin = layout_of(sin);
    plan.heads = heads, plan.head_size = head_size, plan.pairs = size / 2, plan.interleaved = options.interleaved;
    // A CPU's threads are the lanes of a vector, and so already take neighbouring pairs together.
    const bool quads = !call.device().features.has(Feature::cpu) && takes_quads(plan, {from, to, cos, sin});
    const uint64_t runs = ops::parts(head_size, quads ? 8 : 2);
    // Heads share a thread's angles, up to eight, once each multiprocessor has its 2048 threads.
    plan.heads_each =
        std::clamp<uint64_t>(batch * heads * tokens * runs / (call.device().limits.compute_units * 2048), 1, 8);
    plan.runs = ops::Divider::by(runs), plan.tokens = ops::Divider::by(tokens);

    Arguments arguments(AnyKernel(quads ? kernels::treadle_attention_rotate_quads : kernels::treadle_attention_rotate),
                        plan, int32_t{0}, AnyBuffer(), ids.words, cos.elements(), sin.elements(), from.elements(),
                        to.elements());
    positions.bind(arguments, 1, 2);
    commands.launch(arguments, {runs * tokens * ops::parts(heads, plan.heads_each), batch});
  });
  return result;
}

}  // namespace treadle
