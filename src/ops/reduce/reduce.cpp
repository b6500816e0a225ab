#include <bit>
#include <cmath>
#include <cstdlib>
#include <treadle/reduce.hpp>

#include "ops/common/enums.hpp"
#include "ops/common/types.hpp"
#include "ops/reduce/lines.hpp"
#include "reduce_lines.treadle.hpp"

namespace treadle {
namespace {

using ops::is_float;
using reduce::Ending, reduce::Fold, reduce::Pass;

struct Recipe {
  const char* name;
  Fold fold;
  Ending ending = Ending::none;
  /// Whether it seeks the least element.
  bool least = false;
};

/// In the order of `Reduction`.
constexpr Recipe recipes[] = {{"sum", Fold::sum},
                              {"mean", Fold::sum, Ending::mean},
                              {"min", Fold::greatest, Ending::none, true},
                              {"max", Fold::greatest},
                              {"prod", Fold::product},
                              {"l1", Fold::magnitudes},
                              {"l2", Fold::squares, Ending::root},
                              {"sum_square", Fold::squares},
                              {"log_sum", Fold::sum, Ending::log},
                              {"log_sum_exp", Fold::log_sum_exp, Ending::log},
                              {"argmin", Fold::position, Ending::none, true},
                              {"argmax", Fold::position}};

constexpr DType all_types[] = {DType::f32, DType::f16, DType::bf16, DType::boolean, DType::i8,
                               DType::u8,  DType::i32, DType::u32,  DType::i64,     DType::u64};

/// The first pass over elements of `type`.
Pass first_pass(const Recipe& recipe, DType type) {
  Pass pass{.fold = recipe.fold, .keep = UINT64_MAX, .is_signed = ops::is_signed(type)};
  if (is_float(type)) {
    constexpr auto sign = std::bit_cast<uint32_t>(-0.0F);
    if (recipe.fold == Fold::magnitudes) pass.keep = ~sign;
    pass.flip = recipe.least ? sign : 0;
    pass.floor = std::bit_cast<uint32_t>(-INFINITY);
    return pass;
  }
  if (!pass.is_signed) pass.keep = ops::highest(type);
  if (recipe.fold != Fold::greatest && recipe.fold != Fold::position) return pass;
  pass.flip = (recipe.least ? UINT64_MAX : 0) ^ (pass.is_signed ? 0 : uint64_t{1} << 63);
  pass.floor = (recipe.least ? ops::highest(type) : static_cast<uint64_t>(ops::lowest(type))) ^ pass.flip;
  return pass;
}

/// Passes that each reduce one run of axes, wholly or to its parts, until `target` can be written.
class Passes {
 public:
  Passes(const ops::Call& call, const Recipe& recipe, const ReduceOptions& options, const Tensor& x, uint64_t count)
      : call_(call), recipe_(recipe), variant_(options.variant), pass_(first_pass(recipe, x.type())), values_(x) {
    pass_.count = count;
    pass_.reversal = options.last_index ? UINT32_MAX : 0;
  }

  /// `reduced` has a flag for each axis of the input.
  void record(Dims reduced, const Tensor& target) {
    if (call_.device().features.has(Feature::cpu) && variant_.empty() && !call_.deterministic())
      turn_short_rows(reduced);
    for (;;) {
      // The longest run goes first, since that leaves least for the others.
      const Dims shape = values_.shape();
      size_t first = 0, last = 0, runs = 0;
      for (size_t from = 0, to = 0; from < shape.size(); from = to + 1) {
        for (to = from; to < shape.size() && reduced[to];) ++to;
        if (to > from && (runs++ == 0 || shape.part(from, to).product() > shape.part(first, last).product()))
          first = from, last = to;
      }
      if (runs == 0) first = last = shape.size();
      const reduce::LineLaunch launch(call_, values_, first, last, reduce::Work::reduce, std::exchange(variant_, {}));
      if (runs <= 1 && launch.lines().parts == 1) return record_last(launch, target);

      Dims left = shape;
      for (size_t axis = last; axis-- > first + 1;) left.erase(axis), reduced.erase(axis);
      left[first] = launch.lines().parts;
      if (left[first] == 1) left.erase(first), reduced.erase(first);
      record_partial(launch, left);
    }
  }

 private:
  /// Joining a CPU's lanes takes as long as turning 16 elements, so many short rows are turned to give each a lane.
  void turn_short_rows(Dims& reduced) {
    if (reduced.empty() || !reduced.back() || std::ranges::count(reduced, 0) + 1 != std::ssize(reduced)) return;
    const int64_t length = values_.extent(-1);
    if (length < 2 || length > 16 || values_.size() < 64 * length || !values_.is_dense()) return;
    values_ = call_.dense(values_.reshaped({-1, length}).transposed());
    reduced = {1, 0};
  }

  void record_last(const reduce::LineLaunch& launch, const Tensor& target) {
    pass_.ending = recipe_.ending;
    recipe_.fold == Fold::position ? run(launch, {}, target) : run(launch, target, {});
  }

  void record_partial(const reduce::LineLaunch& launch, const Dims& shape) {
    const Tensor values = call_.scratch(is_float(values_.type()) ? DType::f32 : DType::i64, shape);
    const Tensor positions = recipe_.fold == Fold::position ? call_.scratch(DType::i64, shape) : Tensor();
    // The logarithms of sums of exponentials combine as elements do.
    pass_.ending = recipe_.fold == Fold::log_sum_exp ? Ending::log : Ending::none;
    run(launch, values, positions);
    values_ = values;
    positions_ = positions;
    pass_.keep = UINT64_MAX;
    if (pass_.fold == Fold::magnitudes || pass_.fold == Fold::squares) pass_.fold = Fold::sum;
  }

  void run(const reduce::LineLaunch& launch, const Tensor& results, const Tensor& positions) {
    pass_.type = results.type();
    const auto with = [&](const auto& forms) {
      launch.record(forms, pass_, launch.x().elements(), positions_.elements(), results.elements(),
                    positions.elements());
    };
    switch (values_.type()) {
      case DType::f32: return with(kernels::treadle_reduce_f32);
      case DType::f16: return with(kernels::treadle_reduce_f16);
      case DType::bf16: return with(kernels::treadle_reduce_bf16);
      case DType::i32:
      case DType::u32: return with(kernels::treadle_reduce_32);
      case DType::i64:
      case DType::u64: return with(kernels::treadle_reduce_64);
      default: return with(kernels::treadle_reduce_8);
    }
  }

  const ops::Call& call_;
  const Recipe& recipe_;
  std::string variant_;
  Pass pass_;
  Tensor values_, positions_;
};

DType result_type(const ops::Call& call, const Recipe& recipe, const ReduceOptions& options, DType input) {
  const bool positions = recipe.fold == Fold::position;
  const DType usual = positions || (input == DType::boolean && recipe.fold != Fold::greatest) ? DType::i64 : input;
  const DType type = ops::check_enum(call, "type", options.type.value_or(usual));
  const bool suits = !positions && is_float(type) == is_float(input) && type != DType::f64 && type != DType::boolean;
  call.require(type == usual || suits, "type", "is {}, which this reduction of {} cannot give", name_of(type),
               name_of(input));
  return type;
}

/// The axes of `x` that have other than one position, in the order of its memory unless the layout must not show in
/// the results. Where positions are sought over several axes, those stay in their order and go last.
Dims walking_order(const Tensor& x, const Dims& reduced, bool positions, bool deterministic) {
  Dims order;
  for (size_t axis = 0; axis < x.rank(); ++axis)
    if (x.shape()[axis] != 1) order.push_back(static_cast<int64_t>(axis));
  const auto is_reduced = [&](int64_t axis) { return reduced[axis] != 0; };
  if (x.size() == 0 || (positions && std::ranges::count_if(order, is_reduced) > 1))
    std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(is_reduced(axis), axis); });
  else if (!deterministic)
    std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(-std::abs(x.stride(axis)), axis); });
  return order;
}

/// `tensor` with only `axes`, in their order. The others have one position.
Tensor with_axes(const Tensor& tensor, const Dims& axes) {
  Dims shape, strides;
  for (int64_t axis : axes) shape.push_back(tensor.extent(axis)), strides.push_back(tensor.stride(axis));
  return {tensor.elements(), tensor.type(), shape, strides, tensor.origin()};
}

}  // namespace

Tensor Reduce::reduce(Commands& commands, Reduction reduction, const ReduceOptions& options, const Tensor& x,
                      const Tensor& out) const {
  const Recipe& recipe = recipes[static_cast<size_t>(ops::check_enum("reduce", "reduction", reduction))];
  const ops::Call call(recipe.name, *this, commands);
  call.input("x", x, recipe.ending >= Ending::root ? std::span<const DType>(ops::float_types) : all_types);
  if (!options.variant.empty()) call.check_variant(options.variant, variants());

  Dims reduced = x.shape();
  std::ranges::fill(reduced, !options.axes);
  for (int64_t axis : call.distinct_axes(options.axes.value_or(Dims{}), x.rank())) reduced[axis] = 1;
  Dims kept = x.shape(), shape, lengths;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis]) lengths.push_back(std::exchange(kept[axis], 1));
    if (!reduced[axis] || options.keep_dims) shape.push_back(kept[axis]);
  }
  const int64_t count = lengths.product();
  const bool positions = recipe.fold == Fold::position;
  const bool needs_elements = positions || (recipe.ending == Ending::mean && !is_float(x.type()));
  call.require(count != 0 || !needs_elements, "x", "has no elements along the axes to reduce");
  Tensor result = call.output("out", out, result_type(call, recipe, options, x.type()), shape);
  if (result.size() == 0) return result;

  const Dims order = walking_order(x, reduced, positions, call.deterministic());
  Dims flags;
  for (int64_t axis : order) flags.push_back(reduced[axis]);
  call.write_dense(with_axes(result.reshaped(kept), order), {x}, [&](const Tensor& target) {
    Passes(call, recipe, options, with_axes(x, order), count).record(flags, target);
  });
  return result;
}

std::vector<std::string> Reduce::variants() const {
  return reduce::variants_for(device().info(), reduce::Work::reduce);
}

}  // namespace treadle
