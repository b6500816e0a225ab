#include <treadle/gather.hpp>

#include <treadle/elementwise.hpp>

#include "gathers.treadle.hpp"
#include "ops/common/broadcast.hpp"
#include "ops/common/dealer.hpp"
#include "ops/common/enums.hpp"
#include "ops/common/kernels/copy_plan.hpp"
#include "ops/common/types.hpp"
#include "ops/common/words.hpp"
#include "ops/elementwise/steps.hpp"
#include "ops/gather/selection.hpp"

namespace treadle {
namespace {

using gathering::Selection;
using ops::Axes;
using ops::bytes_of;
using ops::Call;

/// The types that a scatter can reduce: each fits f32, i32 or i64.
constexpr DType reducible_types[] = {DType::f32, DType::f16, DType::bf16, DType::i8, DType::u8,
                                     DType::i16, DType::u16, DType::i32,  DType::i64};

/// Moves elements between `list` and `data`, as wide words where each index stands for a contiguous row.
void move(const Call& call, bool scatters, Selection selection, const Tensor& list, const Tensor& data,
          const Tensor& indices) {
  Axes<3> axes = selection.with_list(list).sorted().merged();
  const uint64_t element = size_of(data.type());
  uint64_t count = axes.strides[2].back() == 0 ? ops::widest_word(call.device()) / element : 1;
  count = ops::word_elements(axes, 0, list, ops::word_elements(axes, 1, data, count));
  for (const auto& axis : selection.lookup.axes) count = ops::common_power(count, axis.stride);
  axes = ops::in_words(axes, count);
  ops::count_words(axes, 0, count);
  ops::count_words(axes, 1, count);
  for (auto& axis : selection.lookup.axes) axis.stride /= static_cast<int64_t>(count);
  ops::deal(axes, call.device(), ops::copy_slots, [&](const ops::Deal<3>& dealt, uint64_t threads) {
    call.commands().launch(scatters ? kernels::treadle_scatter : kernels::treadle_gather, threads, dealt,
                           selection.lookup, count * element, bytes_of(indices), bytes_of(scatters ? list : data),
                           bytes_of(scatters ? data : list));
  });
}

/// What a CPU can combine in order and with no atomics, if the updates are rows of at least half a short vector.
std::optional<gathering::Rows> as_rows(const Axes<3>& axes, ScatterReduction reduction) {
  if (axes.rank() != 2 || axes.shape[1] < 4) return {};
  const auto strides = [&](size_t axis) {
    return std::array{axes.strides[0][axis], axes.strides[1][axis], axes.strides[2][axis]};
  };
  if (strides(0)[1] != 0 || strides(1) != std::array<int64_t, 3>{1, 1, 0}) return {};
  return gathering::Rows{axes.shape[0], axes.shape[1], axes.origins, strides(0), static_cast<uint32_t>(reduction)};
}

/// Combines `updates` into `data`, which hold f32, i32 or i64.
void combine(const Call& call, ScatterReduction reduction, bool ordered, const Selection& selection,
             const Tensor& updates, const Tensor& data, const Tensor& indices) {
  if (const auto rows = as_rows(selection.with_list(updates).merged(), reduction);
      rows && call.device().features.has(Feature::cpu)) {
    const AnyKernel kernel = data.type() == DType::f32   ? AnyKernel(kernels::treadle_scatter_rows_f32)
                             : data.type() == DType::i32 ? AnyKernel(kernels::treadle_scatter_rows_i32)
                                                         : AnyKernel(kernels::treadle_scatter_rows_i64);
    // Each sharer reads all of the indices, so short rows have few.
    const uint64_t sharers = std::clamp<uint64_t>(rows->length / 2, 1, call.device().limits.compute_units);
    return call.commands().dispatch(kernel, {sharers, ops::parts(rows->length, gathering::row_stretch)}, *rows,
                                    selection.lookup, bytes_of(indices), updates.elements(), data.elements());
  }
  // Updates that differ on an axis along which the data has a stride never meet. The other axes are taken in turn.
  Axes<3> threads = selection.with_list(updates), turns{threads.shape, threads.strides};
  for (size_t axis = 0; axis < threads.rank(); ++axis)
    (ordered && threads.strides[1][axis] == 0 ? threads : turns).shape[axis] = 1;
  gathering::Combination plan{.turns = turns.merged().walk(),
                              .turn_count = static_cast<uint32_t>(turns.shape.product()),
                              .reduction = static_cast<uint32_t>(reduction)};
  threads.sorted().merged().for_each_piece(ops::launch_positions, [&](const Axes<3>& piece) {
    plan.threads = piece.walk();
    const auto launch = [&]<class T>(const auto& kernels, T) {
      call.commands().launch(kernels[!ordered], piece.shape.product(), plan, selection.lookup, bytes_of(indices),
                             updates.elements().as<T>(), data.elements().as<T>());
    };
    if (data.type() == DType::f32) return launch(kernels::treadle_scatter_f32, float{});
    if (data.type() == DType::i32) return launch(kernels::treadle_scatter_i32, int32_t{});
    launch(kernels::treadle_scatter_i64, int64_t{});
  });
}

/// Makes each element of `data` the mean of itself and its updates. Integers are rounded down.
void average(const Call& call, const Family& family, const ScatterOptions& options, bool ordered, const Tensor& updates,
             const Tensor& data, const Tensor& indices) {
  const auto add = [&](const Tensor& terms, const Tensor& sums) {
    combine(call, ScatterReduction::add, ordered,
            gathering::select(call, options.indexing, options.axis, sums, indices), terms, sums, indices);
  };
  const Elementwise elementwise(family.device());
  const auto ones = [&](const Dims& shape) {
    return elementwise.fill(call.commands(), 1, call.scratch(data.type(), shape));
  };
  const Tensor counts = ones(data.shape());
  add(updates, data);
  add(ones({}).broadcast_to(updates.shape()), counts);
  elementwise.binary(call.commands(), ops::is_float(data.type()) ? Binary::divide : Binary::floor_divide, data, counts,
                     data);
}

/// Whether a scatter of `type` must take its updates in order: for its bits to be repeatable, or for want of atomics.
bool needs_order(const Call& call, ScatterReduction reduction, DType type) {
  if (reduction == ScatterReduction::none) return call.deterministic();
  if (type == DType::i64) return !call.device().features.has(Feature::atomic64);
  return call.deterministic() && ops::is_float(type);
}

}  // namespace

Tensor Gather::gather(Commands& commands, const GatherOptions& options, const Tensor& data, const Tensor& indices,
                      const Tensor& out) const {
  const Call call("gather", *this, commands);
  const Selection selection = gathering::select(call, options.indexing, options.axis, data, indices);
  const Tensor result = call.output("out", out, data.type(), selection.axes.shape);
  return call.write_apart(result, std::array{data, indices}, [&](const Tensor& target) {
    move(call, false, selection, target, data, call.dense(indices));
  });
}

Tensor Gather::scatter(Commands& commands, const ScatterOptions& options, const Tensor& data, const Tensor& indices,
                       const Tensor& updates, const Tensor& out) const {
  const Call call("scatter", *this, commands);
  const Dims listed = gathering::select(call, options.indexing, options.axis, data, indices).axes.shape;
  const bool reduces = options.reduction != ScatterReduction::none;
  ops::check_enum(call, "reduction", options.reduction);
  if (reduces) call.input("data", data, reducible_types);
  call.input("updates", updates, std::array{data.type()});
  ops::check_broadcast(call, "updates", updates.shape(), listed);
  const Tensor result = call.output("out", out, data.type(), data.shape());
  if (!options.variant.empty()) call.check_variant(options.variant, variants());
  const bool ordered =
      options.variant.empty() ? needs_order(call, options.reduction, data.type()) : options.variant == "ordered";

  // Narrow types are combined in 32 bits. Without a reduction only the bits matter, and they pass as integers.
  const DType seen = reduces ? data.type() : ops::integer_type(size_of(data.type()), true);
  const bool combines = reduces || ordered, widens = combines && size_of(seen) < 4;
  const DType type = !widens ? seen : ops::is_float(seen) ? DType::f32 : DType::i32;
  const bool apart =
      widens || Call::clashes(result, {indices, updates}) || Call::clashes(result, {data}, Call::InPlace::if_same_view);
  const Tensor target = apart ? call.scratch(type, data.shape()) : result.viewed_as(type);
  if (!Call::clashes(target, {data})) elementwise::convert(call, data.viewed_as(seen), target);
  if (listed.product() != 0) {
    const Tensor values = widens ? call.scratch(type, updates.shape()) : updates.viewed_as(type);
    if (widens) elementwise::convert(call, updates.viewed_as(seen), values);
    const Selection selection = gathering::select(call, options.indexing, options.axis, target, indices);
    if (options.reduction == ScatterReduction::mean)
      average(call, *this, options, ordered, values.broadcast_to(listed), target, call.dense(indices));
    else if (combines)
      combine(call, options.reduction, ordered, selection, values.broadcast_to(listed), target, call.dense(indices));
    else
      move(call, true, selection, values.broadcast_to(listed), target, call.dense(indices));
  }
  if (apart) elementwise::convert(call, target, result.viewed_as(seen));
  return result;
}

}  // namespace treadle
