// What every attention kernel shares: which keys a query sees, its scores, and where its inputs and outputs lie.
#pragma once

#include <numbers>

#include "ops/attention/kernels/softmax.hpp"
#include "ops/attention/kernels/tensors.hpp"

namespace treadle::attention {

/// A kernel's arguments.
struct Job {
  const Plan& plan;
  int32_t length, offset;
  const std::byte *queries, *keys, *values, *mask, *new_keys, *new_values;
  const int32_t *lengths, *offsets, *page_table;
  std::byte *out, *key_cache, *value_cache;

  /// A sequence's key length as it was given, and whether there can be such a one.
  int64_t length_of(uint32_t batch) const { return integer_at(plan.lengths, lengths, batch) + length; }
  bool is_length(int64_t keys) const { return (keys >= plan.appended) & (keys <= plan.paging.capacity); }
};

/// The keys from `begin` up to `end`, which is no less.
struct Keys {
  int32_t begin, end;

  bool holds(int32_t key) const { return (key >= begin) & (key < end); }
  bool holds_all(int32_t first, int32_t count) const { return (first >= begin) & (first + count <= end); }
  uint32_t tiles(uint32_t size) const { return (static_cast<uint32_t>(end - begin) + size - 1) / size; }
};

/// One query of one head, and the keys that it sees among those of its workgroup. A row past the last repeats that.
struct Row {
  uint32_t head, query;
  bool exists;
  Keys keys;
};

/// Which half of the cache.
enum class Operand : uint8_t { keys, values };

/// One key head of one sequence, as far as a workgroup deals with it.
class Sequence {
 public:
  /// For the queries from `first_query` to `last_query`, and their run number `split` of keys. Runs of equal length
  /// are multiples of `step`.
  Sequence(const Job& job, uint32_t batch, uint32_t head, uint32_t first_query, uint32_t last_query, uint32_t split,
           uint32_t step)
      : job_(job), plan_(job.plan), batch_(batch), head_(head), split_(split) {
    const int64_t length = job.length_of(batch);
    length_ = job.is_length(length) ? length : 0;
    const auto within = [](int64_t value, int64_t most) { return std::clamp(value, -most, most); };
    const int64_t offset = within(integer_at(plan_.offsets, job.offsets, batch), int64_t{1} << 40) + job.offset +
                           (plan_.offsets_from_end ? length_ : 0);
    low_ = within(offset - plan_.before, max_length), high_ = within(offset + plan_.after, max_length);
    keys_ = {0, length_};
    keys_ = {seen_by(first_query).begin, seen_by(last_query).end};
    if (plan_.splits == 1) return;
    const uint32_t count = keys_.end - keys_.begin;
    const uint32_t each =
        plan_.split_keys != 0 ? plan_.split_keys : (keys_.tiles(step) + plan_.splits - 1) / plan_.splits * step;
    const uint32_t skipped = std::min(split * each, count);
    keys_.begin += skipped;
    keys_.end = keys_.begin + std::min(each, count - skipped);
  }

  /// The part of this workgroup in a launch of row tiles (x), runs of each key head (y) and sequences (z). The last
  /// rows go first, since they see the most keys.
  static uint32_t first_row(const Plan& plan) {
    return (plan.row_tiles - 1 - group_id().x % plan.row_tiles) * plan.tile_rows;
  }
  static Sequence of_group(const Job& job, uint32_t step) {
    const Plan& plan = job.plan;
    const uint32_t first = first_row(plan), last = std::min(first + plan.tile_rows, plan.rows) - 1;
    return {job,
            group_id().z,
            group_id().y / plan.splits,
            plan.group.quotient(first),
            plan.group.quotient(last),
            group_id().y % plan.splits,
            step};
  }

  const Plan& plan() const { return plan_; }
  /// The keys that some row of the workgroup sees.
  Keys keys() const { return keys_; }

  /// That query of that query head.
  Row row(uint32_t head, uint32_t query) const {
    const uint32_t real = std::min(query, plan_.queries - 1);
    return {head, real, query == real, seen_by(real)};
  }
  /// Row number `index` of the key head.
  Row row(uint32_t index) const {
    const auto [query, member] = plan_.group.divide(index);
    return row(head_ * plan_.group.divisor + member, query);
  }

  /// Whether a score is just a positive multiple of its product.
  bool only_scales() const { return (plan_.mask_type == Element::none) & (plan_.cap == 0) & (plan_.factor > 0); }

  /// Turns `Count` of a row's products, `value(i)` for key `first + place(i)`, into scores: scales, caps and masks.
  /// `Narrow` is the inputs' type where the weights are rounded to it, and the hardware's tanh is exact enough.
  template <uint32_t Count, class Narrow = void>
  void score(const Row& row, int32_t first, auto place, auto value) const {
    each<Count>([&](uint32_t i) { value(i) *= plan_.factor; });
    if (plan_.cap != 0)
      each<Count>([&](uint32_t i) {
        value(i) = plan_.cap * (std::is_void_v<Narrow> ? std::tanh(value(i)) : fast::tanh(value(i)));
      });
    if (plan_.mask_type == Element::none) return;
    const auto apply = [&]<class T>(T) {
      const T* mask = &as<T>(job_.mask + plan_.mask_layout.at(batch_, row.head, row.query)) + first;
      each<Count>([&](uint32_t i) {
        const T given = row.keys.holds(first + place(i)) ? mask[place(i)] : T{};
        value(i) = masked(value(i), given);
      });
    };
    if (plan_.mask_type == Element::boolean) return apply(uint8_t{});
    if constexpr (std::is_void_v<Narrow>)
      with_type(plan_.mask_type, apply);
    else
      plan_.mask_type == Element::f32 ? apply(float{}) : apply(Narrow{});
  }

  /// Hides those of them that lie past the row's length, position or window. `place` must not decrease.
  template <uint32_t Count>
  static void hide(const Row& row, int32_t first, auto place, auto value) {
    if (row.keys.holds_all(first, place(Count - 1) + 1)) return;
    const Keys seen{row.keys.begin - first, row.keys.end - first};
    each<Count>([&](uint32_t i) { value(i) = seen.holds(place(i)) ? value(i) : hidden; });
  }

  /// Both steps.
  template <uint32_t Count, class Narrow = void>
  void score_and_hide(const Row& row, int32_t first, auto place, auto value) const {
    score<Count, Narrow>(row, first, place, value);
    hide<Count>(row, first, place, value);
  }

  /// Where a row's query, a key or value, and a row's output start in their buffers.
  int64_t query_offset(const Row& row) const { return plan_.query_layout.at(batch_, row.head, row.query); }
  int64_t offset(Operand operand, int32_t key) const {
    return place_of(plan_.paging, job_.page_table, batch_, key).in(layout(operand), head_);
  }
  int64_t out_offset(const Row& row) const { return plan_.out_layout.at(batch_, row.head, row.query); }

  /// For `Count` keys or values from number `first` on and `step` apart, calls `visit(i, address, wanted)` with the
  /// address of element `column`. What is not wanted lies past the head or past the workgroup's keys, and counts as
  /// zero. If the kernel `Appends`, the new keys are read from where they were given.
  template <uint32_t Count, bool Appends = false>
  void read(Operand operand, int32_t first, int32_t step, uint32_t column, auto visit) const {
    const bool is_key = operand == Operand::keys, inside = column < (is_key ? plan_.key_size : plan_.value_size);
    const int32_t end = inside ? keys_.end : 0, cached = Appends ? length_ - plan_.appended : length_;
    const Strides& from = layout(operand);
    const int64_t skip = column * from.column;
    const std::byte* start = (is_key ? job_.keys : job_.values) + skip;
    const auto key = [&](uint32_t i) { return first + static_cast<int32_t>(i) * step; };
    if (plan_.paging.table.words == 0 && (!Appends || std::min(key(Count - 1), end - 1) < cached)) {
      const std::byte* address = start + from.at(batch_, head_, first);
      return each<Count>([&](uint32_t i) { visit(i, address + i * (step * from.row), key(i) < end); });
    }
    // All the pages are looked up before any is read, so that the look-ups overlap.
    int64_t offsets[Count];
    each<Count>([&](uint32_t i) { offsets[i] = key(i) < end ? offset(operand, key(i)) : 0; });
    each<Count>([&](uint32_t i) {
      if constexpr (Appends)
        if (key(i) >= cached) return visit(i, given(operand, key(i) - cached) + skip, key(i) < end);
      visit(i, start + offsets[i], key(i) < end);
    });
  }

  /// Copies the new keys and values into the cache, if that falls to this workgroup of `threads`.
  void append(uint32_t threads) const {
    if (plan_.appended == 0 || length_ == 0 || group_id().x != 0 || split_ != 0) return;
    const uint32_t key_bytes = plan_.key_size * plan_.key_layout.column;
    const uint32_t pieces = (key_bytes + plan_.value_size * plan_.value_layout.column) / sizeof(Piece);
    for (uint32_t i = local_id().x; i < plan_.appended * pieces; i += threads) {
      const uint32_t token = i / pieces, byte = i % pieces * sizeof(Piece);
      const Place place = place_of(plan_.paging, job_.page_table, batch_, length_ - plan_.appended + token);
      if (!place.exists) continue;
      if (byte < key_bytes)
        as<Piece>(job_.key_cache + place.in(plan_.key_layout, head_) + byte) =
            as<Piece>(given(Operand::keys, token) + byte);
      else
        as<Piece>(job_.value_cache + place.in(plan_.value_layout, head_) + (byte - key_bytes)) =
            as<Piece>(given(Operand::values, token) + (byte - key_bytes));
    }
  }

  /// Writes a row's output from `column` on, from its sums; or, if the keys are split, its record for this run.
  template <size_t N, class T = void>
  void store(const Row& row, uint32_t column, const vec<float, N>& sums, const Softmax& softmax) const {
    if (!row.exists || column >= plan_.value_size) return;
    if (plan_.splits == 1)
      return store_floats<N, T>(plan_.type, job_.out + out_offset(row), column, softmax.finish(sums));
    float* record = &as<float>(job_.out + out_offset(row)) + split_ * partial_floats(plan_.value_size);
    ops::store_vector(record + 4 + column, sums);
    if (column == 0) ops::store_vector(record, vec<float, 2>{softmax.peak, softmax.total});
  }

 private:
  Keys seen_by(uint32_t query) const {
    const auto bound = [&](int32_t distance) {
      return std::clamp(static_cast<int32_t>(query) + distance, keys_.begin, keys_.end);
    };
    return {bound(low_), bound(high_)};
  }

  static float masked(float score, uint8_t seen) { return seen != 0 ? score : hidden; }
  /// A finite bias leaves the key seen, however far it lowers the score.
  static float masked(float score, float bias) {
    const float sum = score + bias * std::numbers::log2e_v<float>;
    return bias == hidden ? hidden : sum < least_score ? least_score : sum;
  }

  const Strides& layout(Operand operand) const {
    return operand == Operand::keys ? plan_.key_layout : plan_.value_layout;
  }
  const std::byte* given(Operand operand, uint32_t token) const {
    if (operand == Operand::keys) return job_.new_keys + plan_.new_key_layout.at(batch_, head_, token);
    return job_.new_values + plan_.new_value_layout.at(batch_, head_, token);
  }

  const Job& job_;
  const Plan& plan_;
  uint32_t batch_, head_, split_;
  /// Query `i` sees the keys from `i + low_` up to `i + high_`.
  int32_t length_, low_, high_;
  Keys keys_;
};

/// Reports a bad key length or page. This ends threads, so it comes last; until then such a length counts as zero.
inline void check_lengths_and_pages(const Job& job, uint32_t threads) {
  const Plan& plan = job.plan;
  if (group_id().x != 0 || group_id().y >= plan.splits) return;
  for (uint32_t batch = group_id().z + local_id().x * group_count().z; batch < plan.batch;
       batch += threads * group_count().z) {
    const int64_t length = job.length_of(batch);
    check_index(job.is_length(length), "key_lengths", batch, length, plan.paging.capacity + 1);
  }
  if (plan.paging.table.words == 0) return;
  const Keys keys = Sequence(job, group_id().z, 0, 0, plan.queries - 1, group_id().y, 1).keys();
  if (keys.begin == keys.end) return;
  const ops::Divider& size = plan.paging.page_size;
  for (uint32_t page = size.quotient(keys.begin) + local_id().x; page <= size.quotient(keys.end - 1); page += threads)
    check_page(plan.paging, job.page_table, group_id().z, page);
}

/// Every attention kernel. `length` and `offset` are added to the plan's; the caches are the keys and values again, if
/// the kernel appends to them.
template <class Schedule>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(Schedule::threads) TREADLE_RESIDENT(Schedule::resident) void attend(
    const Plan& plan, int32_t length, int32_t offset, std::span<const std::byte> queries,
    std::span<const std::byte> keys, std::span<const std::byte> values, std::span<const std::byte> mask,
    std::span<const std::byte> new_keys, std::span<const std::byte> new_values, std::span<const int32_t> key_lengths,
    std::span<const int32_t> offsets, std::span<const int32_t> page_table, std::span<std::byte> out,
    std::span<std::byte> key_cache, std::span<std::byte> value_cache, const typename Schedule::Extra& extra) {
  const Job job{plan,
                length,
                offset,
                queries.data(),
                keys.data(),
                values.data(),
                mask.data(),
                new_keys.data(),
                new_values.data(),
                key_lengths.data(),
                offsets.data(),
                page_table.data(),
                out.data(),
                key_cache.data(),
                value_cache.data()};
  Schedule::run(job, extra);
  check_lengths_and_pages(job, Schedule::threads);
}

/// What a `Schedule` has unless it says otherwise.
struct Defaults {
  using Extra = uint32_t;
  static constexpr uint32_t resident = 1;
};

}  // namespace treadle::attention
