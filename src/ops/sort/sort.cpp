// Sort: its checks, and how any axis and strides become dense rows.
#include <treadle/sort.hpp>

#include "ops/sort/rows.hpp"

namespace treadle {
namespace {

/// What an operation returns.
enum class Wanted : uint8_t { keys, positions, both };

/// Sorts `from` along an axis, and keeps `keep` of each line or, by default, all.
Sorted arrange(const ops::Call& call, const SortOptions& options, const Sorted& from, Sorted out, Wanted wanted,
               std::optional<int64_t> keep = {}) {
  call.input("keys", from.keys);
  Dims shape = from.keys.shape();
  if (from.values) call.input("values", from.values, from.values.type(), shape);
  const auto axis = static_cast<int64_t>(call.axis("axis", options.axis, shape.size()));
  if (!options.variant.empty()) call.check_variant(options.variant, ops::sort::variants(call.device()));
  call.limit("keys", from.keys.size(), INT32_MAX);
  if (keep)
    call.require(*keep >= 0 && *keep <= shape[axis], "k", "is {}, but the axis has {} keys", *keep, shape[axis]);
  shape[axis] = keep.value_or(shape[axis]);

  const bool both = wanted == Wanted::both;
  const DType position_type = out.values && out.values.type() == DType::i32 ? DType::i32 : DType::i64;
  if (wanted != Wanted::positions) out.keys = call.output(both ? "out.keys" : "out", out.keys, from.keys.type(), shape);
  if (wanted != Wanted::keys)
    out.values =
        call.output(both ? "out.values" : "out", out.values, from.values ? from.values.type() : position_type, shape);
  call.require(!ops::Call::clashes(out.keys, {out.values}), "out.values", "overlaps out.keys");
  if (shape.product() == 0) return out;

  const auto as_rows = [](const Tensor& dense) { return dense.reshaped({-1, dense.extent(-1)}); };
  const auto read = [&](const Tensor& x) { return x ? as_rows(call.dense(x.transposed(axis))) : x; };
  const auto write = [&](const Tensor& y, const auto& record) {
    if (!y) return record(y);
    call.write_dense(y.transposed(axis), {from.keys, from.values},
                     [&](const Tensor& dense) { record(as_rows(dense)); });
  };
  write(out.keys, [&](const Tensor& keys) {
    write(out.values, [&](const Tensor& values) {
      ops::sort::record(call, options.descending, options.variant, {read(from.keys), read(from.values)},
                        {keys, values});
    });
  });
  return out;
}

}  // namespace

std::vector<std::string> Sort::variants() const { return ops::sort::variants(device().info()); }

Tensor Sort::sort(Commands& commands, const SortOptions& options, const Tensor& keys, const Tensor& out) const {
  return arrange({"sort", *this, commands}, options, {keys}, {out}, Wanted::keys).keys;
}

Tensor Sort::argsort(Commands& commands, const SortOptions& options, const Tensor& keys, const Tensor& out) const {
  return arrange({"argsort", *this, commands}, options, {keys}, {.values = out}, Wanted::positions).values;
}

Sorted Sort::sort_pairs(Commands& commands, const SortOptions& options, const Tensor& keys, const Tensor& values,
                        const Sorted& out) const {
  return arrange({"sort_pairs", *this, commands}, options, {keys, values}, out, Wanted::both);
}

Sorted Sort::top_k(Commands& commands, const TopKOptions& options, const Tensor& keys, const Sorted& out) const {
  return arrange({"top_k", *this, commands}, {.axis = options.axis, .descending = options.largest}, {keys}, out,
                 Wanted::both, options.k);
}

}  // namespace treadle
