// Checks attention, brings its tensors into the layout that the kernels take, and records it.
#include <cmath>
#include <numbers>

#include "attention_merge.treadle.hpp"
#include "ops/attention/operands.hpp"
#include "ops/attention/variants.hpp"
#include "ops/common/broadcast.hpp"
#include "runtime/tensor_map.hpp"

namespace treadle {
namespace {

using namespace attention;

/// The most new tokens that a kernel appends itself: one of its groups copies all of a head's.
constexpr int64_t max_appended = 16;

/// The parameters of `attention::attend`, in order.
enum Parameter : uint8_t {
  plan_at,
  length_at,
  offset_at,
  queries_at,
  keys_at,
  values_at,
  mask_at,
  new_keys_at,
  new_values_at,
  lengths_at,
  offsets_at,
  page_table_at,
  out_at,
  key_cache_at,
  value_cache_at,
  maps_at
};

/// One checked call.
class Attend {
 public:
  Attend(const ops::Call& call, const AttentionOptions& options, const Tensor& queries, const Tensor& keys,
         const Tensor& values)
      : call_(call), options_(options), granule_(call.device().features.has(Feature::cpu) ? 1 : 8) {
    call.input("queries", queries, ops::float_types);
    queries_ = with_four_axes(call, "queries", queries);
    const int64_t batch = queries_.extent(0), heads = queries_.extent(1), size = queries_.extent(3);
    head_size_ = size;
    cache_ = cache_of(call, "keys", keys, "values", values, options.page_table, queries.type(), batch);
    const int64_t key_heads = cache_.keys.extent(1), capacity = cache_.paging.capacity;
    call.require(cache_.keys.extent(3) == size, "keys", "has heads of {}, but queries has heads of {}",
                 cache_.keys.extent(3), size);
    call.require(key_heads == 0 ? heads == 0 : heads % key_heads == 0, "keys",
                 "has {} heads, which do not divide the {} of queries", key_heads, heads);
    call.limit("elements in a head", std::max(size, cache_.values.extent(3)), max_head_size);
    call.limit("queries in all heads of a sequence", Dims{heads, queries_.extent(2)}.product(), max_length);
    const int64_t least_side = std::min(options.window_before.value_or(0), options.window_after.value_or(0));
    call.require(least_side >= 0, "window", "has a side of {}, but none may be negative", least_side);
    call.require(options.soft_cap >= 0 && std::isfinite(options.soft_cap), "soft_cap",
                 "is {}, but must be finite and not negative", options.soft_cap);
    if (options.new_keys || options.new_values)
      tokens_ = tokens_of(call, "new_keys", options.new_keys, "new_values", options.new_values, cache_, batch);
    lengths_ = numbers_of(call, "key_lengths", options.key_lengths.value_or(capacity), batch);
    const int64_t length = lengths_.integers.constant;
    call.require(!lengths_.constant() || (length >= new_tokens() && length <= capacity), "key_lengths",
                 "is {}, but must be from {} to {}", length, new_tokens(), capacity);
    offsets_ = numbers_of(call, "causal_offset", options.causal_offset.value_or(-queries_.extent(2)), batch);
    if (options.mask) check_mask({batch, heads, queries_.extent(2), capacity});
  }

  /// The output's extent along its last axis.
  int64_t value_size() const { return cache_.values.extent(3); }

  void record(const Tensor& out) {
    if (out.size() == 0) return append_first();
    const bool fits = is_ready(cache_.keys) && is_ready(cache_.values);
    if (!fits) append_first();
    queries_ = ready(queries_), cache_.keys = ready(cache_.keys), cache_.values = ready(cache_.values);
    const Problem problem = describe();
    if (!options_.variant.empty()) call_.check_variant(options_.variant, variants_for(problem));
    const Tiling tiling = choose(problem, options_.variant);
    if (!tiling.appends || !kernel_can_append()) append_first();

    Plan plan = problem.plan;
    const Grid groups = cut(problem, tiling, plan);
    call_.limit("tiles of queries", Dims{plan.batch, out.extent(1), plan.row_tiles, plan.splits}.product(), INT32_MAX);
    const bool direct = is_ready(out) && !reads(out);
    const Tensor target = direct ? out : call_.scratch(out.type(), padded_shape(out));
    Tensor written = target;
    if (plan.splits > 1)
      written = call_.scratch(DType::f32, {out.extent(0), out.extent(1), out.extent(2),
                                           uint64_t{plan.splits} * partial_floats(plan.value_size)});
    launch(tiling, plan, groups, written);
    if (plan.splits > 1) merge(plan, written, target);
    if (!direct) call_.copy(target.slice(3, 0, out.extent(3)), out);
  }

 private:
  int64_t new_tokens() const { return tokens_.keys ? tokens_.keys.extent(2) : 0; }

  /// The kernels want a mask's keys side by side. Only what is not broadcast is copied to make them so.
  void check_mask(const Dims& shape) {
    const DType types[] = {DType::boolean, DType::f32, queries_.type()};
    call_.input("mask", options_.mask, std::span(types, queries_.type() == DType::f32 ? 2 : 3));
    mask_ = ops::broadcast(call_, "mask", options_.mask, shape);
    if (mask_.size() == 0 || shape[3] == 1 || mask_.stride(3) == 1) return;
    for (int64_t axis = 0; axis < 3; ++axis)
      if (mask_.stride(axis) == 0) mask_ = mask_.slice(axis, 0, 1);
    mask_ = call_.dense(mask_);
  }

  /// A GPU's threads move eight elements at a time.
  bool is_ready(const Tensor& tensor) const {
    const auto bytes = static_cast<int64_t>(size_of(tensor.type()));
    return has_aligned_rows(tensor, granule_ == 1 ? bytes : 16) && tensor.extent(3) % granule_ == 0;
  }

  Dims padded_shape(const Tensor& tensor) const {
    Dims shape = tensor.shape();
    shape[3] = static_cast<int64_t>(ops::parts(shape[3], granule_) * granule_);
    return shape;
  }

  Tensor ready(const Tensor& tensor) const {
    return is_ready(tensor) ? tensor : call_.zero_padded(tensor, padded_shape(tensor), 16);
  }

  /// Whether `tensor` meets an input other than the cache, or any input.
  bool meets_others(const Tensor& tensor) const {
    const AnyBuffer& memory = tensor.elements();
    return ops::Call::clashes(tensor, {queries_, mask_, tokens_.keys, tokens_.values}) ||
           memory.overlaps(lengths_.words) || memory.overlaps(offsets_.words) || memory.overlaps(cache_.page_table);
  }
  bool reads(const Tensor& tensor) const {
    return meets_others(tensor) || ops::Call::clashes(tensor, {cache_.keys, cache_.values});
  }

  bool kernel_can_append() const {
    return tokens_.keys && new_tokens() <= max_appended && is_ready(tokens_.keys) && is_ready(tokens_.values) &&
           !meets_others(cache_.keys) && !meets_others(cache_.values);
  }

  /// Appends the new tokens, if there are any left, in a launch of their own.
  void append_first() {
    if (!tokens_.keys) return;
    Numbers positions = lengths_;
    positions.integers.constant -= new_tokens();
    append(call_, std::exchange(tokens_, {}), cache_, positions);
  }

  Problem describe() const {
    Plan plan{};
    plan.batch = queries_.extent(0), plan.key_heads = cache_.keys.extent(1), plan.queries = queries_.extent(2);
    plan.group = ops::Divider::by(queries_.extent(1) / plan.key_heads), plan.rows = plan.queries * plan.group.divisor;
    plan.key_size = cache_.keys.extent(3), plan.value_size = cache_.values.extent(3);
    plan.type = element_of(queries_), plan.mask_type = element_of(mask_);
    plan.query_layout = layout_of(queries_), plan.mask_layout = layout_of(mask_);
    plan.key_layout = layout_of(cache_.keys), plan.value_layout = layout_of(cache_.values);
    plan.paging = cache_.paging;
    const double scale =
        options_.scale ? *options_.scale : 1 / std::sqrt(static_cast<double>(std::max<int64_t>(head_size_, 1)));
    plan.cap = static_cast<float>(options_.soft_cap * std::numbers::log2e);
    plan.factor = static_cast<float>(plan.cap != 0 ? scale / options_.soft_cap : scale * std::numbers::log2e);
    plan.lengths = lengths_.integers, plan.offsets = offsets_.integers;
    plan.offsets_from_end = !options_.causal_offset;
    constexpr int64_t endless = int64_t{1} << 42;
    plan.before = std::min(options_.window_before.value_or(endless), endless);
    plan.after = 1 + (options_.causal ? 0 : std::min(options_.window_after.value_or(endless), endless));

    const int64_t length = lengths_.constant() ? plan.lengths.constant : plan.paging.capacity;
    return {.device = call_.device(),
            .type = queries_.type(),
            .size = std::max(plan.key_size, plan.value_size),
            .plan = plan,
            .span = static_cast<uint32_t>(std::min(length, plan.before + plan.after + plan.queries - 1)),
            .causal = options_.causal,
            .deterministic = call_.deterministic(),
            .mappable = !options_.page_table && plan.key_size != 0 && is_mappable(queries_) &&
                        is_mappable(cache_.keys) && is_mappable(cache_.values) && cache_.keys.extent(0) == plan.batch};
  }

  /// A tensor map steps forward along each axis.
  static bool is_mappable(const Tensor& tensor) {
    for (int64_t axis = 0; axis < 3; ++axis)
      if (tensor.extent(axis) != 1 && tensor.stride(axis) <= 0) return false;
    return tensor.size() != 0;
  }

  static detail::TensorMap map_of(const Tensor& tensor, uint32_t box_rows) {
    uint64_t extents[4], strides[3];
    for (int64_t axis = 0; axis < 4; ++axis) extents[axis] = tensor.extent(3 - axis);
    for (int64_t axis = 0; axis < 3; ++axis) strides[axis] = extents[axis + 1] == 1 ? 16 : tensor.stride(2 - axis) * 2;
    const uint32_t box[] = {64, box_rows, 1, 1};
    return detail::encode_tensor_map(tensor.elements(), {tensor.type(), extents, strides, box, 128});
  }

  void launch(const Tiling& tiling, Plan& plan, const Grid& groups, const Tensor& out) const {
    plan.out_layout = layout_of(out);
    plan.new_key_layout = layout_of(tokens_.keys), plan.new_value_layout = layout_of(tokens_.values);
    plan.appended = static_cast<int32_t>(new_tokens());
    Arguments arguments(tiling.kernel);
    arguments.set(plan_at, plan).set(mask_at, mask_.elements()).set(page_table_at, cache_.page_table);
    arguments.set(queries_at, queries_.elements()).set(out_at, out.elements());
    arguments.set(keys_at, cache_.keys.elements()).set(values_at, cache_.values.elements());
    lengths_.bind(arguments, length_at, lengths_at), offsets_.bind(arguments, offset_at, offsets_at);
    if (tokens_.keys) {
      arguments.set(new_keys_at, tokens_.keys.elements()).set(new_values_at, tokens_.values.elements());
      arguments.set(key_cache_at, cache_.keys.elements()).set(value_cache_at, cache_.values.elements());
    }
    if (const WgmmaShape* shape = tiling.shape) {
      arguments.set(maps_at, TensorMaps{map_of(queries_, tiling.tile_rows), map_of(cache_.keys, shape->keys),
                                        map_of(cache_.values, shape->keys)});
      for (const Tensor* mapped : {&queries_, &cache_.keys, &cache_.values}) arguments.uses(mapped->elements(), false);
    }
    call_.commands().dispatch(arguments, groups);
  }

  /// A GPU's thread takes two columns, so that it stores whole words.
  void merge(const Plan& plan, const Tensor& records, const Tensor& out) const {
    const uint32_t parts = granule_ == 1 ? plan.value_size : plan.value_size / 2, rows = plan.rows * plan.key_heads;
    call_.limit("outputs of a sequence whose keys are split", uint64_t{rows} * parts, UINT32_MAX);
    const MergePlan merging{
        layout_of(out), plan.type, plan.splits, rows, ops::Divider::by(parts), ops::Divider::by(plan.queries)};
    call_.commands().launch(
        AnyKernel(granule_ == 1 ? kernels::treadle_attention_merge : kernels::treadle_attention_merge_pairs),
        {rows * parts, plan.batch}, merging, records.elements(), out.elements());
  }

  const ops::Call& call_;
  const AttentionOptions& options_;
  /// What the kernels' head sizes are a multiple of, and the size as it was given.
  int64_t granule_, head_size_ = 0;
  Tensor queries_, mask_;
  Cache cache_;
  Tokens tokens_;
  Numbers lengths_, offsets_;
};

}  // namespace

Tensor Attention::attend(Commands& commands, const AttentionOptions& options, const Tensor& queries, const Tensor& keys,
                         const Tensor& values, const Tensor& out) const {
  const ops::Call call("attend", *this, commands);
  Attend checked(call, options, queries, keys, values);
  Dims shape = queries.shape();
  shape[shape.size() - 1] = checked.value_size();
  const Tensor result = call.output("out", out, queries.type(), shape);
  checked.record(with_four_axes(call, "out", result));
  return result;
}

std::vector<std::string> Attention::variants(DType type, int64_t head_size) const {
  if (std::ranges::count(ops::float_types, type) == 0 || head_size < 0 || head_size > max_head_size) return {};
  return variants_for({device().info(), type, static_cast<uint32_t>(head_size)});
}

}  // namespace treadle
