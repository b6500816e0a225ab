// A thread's way through its part of a line. Both cursors hold a stretch of it at a time, and offer the same calls, so
// that each operation is written once.
#pragma once

#include <algorithm>
#include <array>

#include <treadle/kernel/native.hpp>
#include <treadle/ops/vectors.hpp>

#include "ops/common/kernels/prefetch.hpp"
#include "ops/reduce/plan.hpp"

namespace treadle::reduce {

/// A line's first element in some tensor, and the distance to the next.
template <class T>
struct Line {
  T* first;
  uint64_t step;
};

/// The threads of a GPU's group that share a line: `size` of them, `spacing` apart. Both are powers of two.
struct GpuTeam {
  uint32_t size, spacing;

  /// Combines a value from each. Every thread of the group must call this.
  template <class T>
  T all(T value, auto combine) const {
    const uint32_t reach = size * spacing, thread = local_id().x;
    for (uint32_t mask = spacing; mask < std::min(reach, subgroup::size()); mask *= 2)
      value = combine(value, subgroup::shuffle_xor(value, mask));
    // One round joins a group's subgroups of 32 lanes, and three those of one lane.
    constexpr uint32_t radix = 8;
    TREADLE_SHARED T slots[group_threads];
    for (uint32_t span = std::max(spacing, subgroup::size()); span < reach; span *= radix) {
      barrier();
      slots[thread] = value;
      barrier();
      const uint32_t extent = std::min(reach, span * radix), first = thread & ~(extent - span);
      value = slots[first];
      // A team is a power of two, so the terms come in runs of one, two and four.
      ops::unrolled<3>([&](uint32_t bit) {
        if (span << bit < extent)
          ops::unrolled<radix / 2>([&](uint32_t i) {
            if (i < 1U << bit) value = combine(value, slots[first + ((1U << bit) + i) * span]);
          });
      });
    }
    return value;
  }
};

/// Where a thread's line and part lie.
class Place {
 public:
  uint32_t line = 0, part = 0;
  /// The thread's number in its team.
  uint32_t member = 0;

  /// The line in the input, and in a dense tensor whose lines have `length` elements.
  template <class T>
  Line<T> input(std::span<T> tensor) const {
    return {tensor.data() + outer_ * lines_.outer_stride + column_, lines_.step};
  }
  template <class T>
  Line<T> dense(std::span<T> tensor) const {
    return {tensor.data() + dense_offset(lines_.length), lines_.inner.divisor};
  }
  /// Where this part's result lies in a dense tensor [outer, parts, inner].
  uint64_t result_offset() const { return dense_offset(lines_.parts) + uint64_t{part} * lines_.inner.divisor; }

 protected:
  explicit Place(const Lines& lines) : lines_(lines) {}
  uint64_t dense_offset(uint32_t length) const { return outer_ * length * lines_.inner.divisor + column_; }
  uint32_t begin() const { return std::min(part * lines_.part_length, lines_.length); }
  uint32_t end() const { return std::min(begin() + lines_.part_length, lines_.length); }

  const Lines& lines_;
  uint64_t outer_ = 0, column_ = 0;
};

/// Holds elements of `T` as `Value`s, in registers. One that `Transforms` is deep on CUDA.
template <class T, class Value, Form F, bool Transforms>
class GpuCursor : public Place {
 public:
  static constexpr bool clustered = F == Form::cluster_vectors || F == Form::cluster_elements;
  /// The elements of one read.
  static constexpr uint32_t width = F == Form::vectors || F == Form::cluster_vectors ? ops::vector_size<T> : 1;

  explicit GpuCursor(const Lines& lines) : Place(lines) {
    const uint32_t thread = local_id().x, group = group_id().x / (clustered ? cluster_groups : 1);
    const uint32_t own = group * lines.per_group + (thread & (team().spacing - 1)) +
                         (thread >> (spacing_bits() + team_bits()) << spacing_bits());
    // A team past the last line stays for the barriers, and holds nothing.
    busy_ = own < lines.count;
    line = std::min(own, lines.count - 1);
    part = clustered ? group_id().x % cluster_groups : group_id().y;
    member = thread >> spacing_bits() & (team().size - 1);
    outer_ = contiguous ? line : lines.inner.quotient(line);
    column_ = contiguous ? 0 : line - outer_ * lines.inner.divisor;
  }

  GpuTeam team() const { return {1U << team_bits(), 1U << spacing_bits()}; }
  /// Whether this thread is the one that stores its team's results.
  bool leads() const { return busy_ && member == 0; }

  uint32_t stretches() const {
    return ((end() - begin()) / width + (reads() << team_bits()) - 1) / reads() >> team_bits();
  }
  void seek(uint32_t stretch) { first_ = begin() + ((stretch * reads() << team_bits()) + member) * width; }
  /// How many elements the thread holds.
  uint32_t held() const {
    return first_ < limit() ? std::min((((limit() - first_) / width - 1) >> team_bits()) + 1, reads()) * width : 0;
  }

  /// Holds `convert` of the elements of each line. Past its part a thread reads the last ones again, since a branch
  /// would have it wait for each read in turn.
  void load(auto convert, auto... sources) {
    const auto take = [&]<uint32_t Count>() {
      const auto fetch = [&](Line<const T> source) {
        std::array<vec<T, width>, Count> raw;
        ops::unrolled<Count>([&](uint32_t k) { raw[k] = read(source, std::min(index(k), end() - width)); });
        return raw;
      };
      [&](const auto&... raw) {
        ops::unrolled<Count>(
            [&](uint32_t k) { values_[k] = make_vec<Value, width>([&](size_t i) { return convert(raw[k][i]...); }); });
      }(fetch(sources)...);
    };
    if constexpr (most_reads == 16)
      if (needed() <= most_reads / 2) return take.template operator()<most_reads / 2>();
    take.template operator()<most_reads>();
  }

  /// Asks for the lines of a later group, which follow each other in `tensor`.
  void prefetch_later(std::span<const T> tensor) const {
    const uint32_t later = group_id().x + lines_.ahead, count = lines_.per_group * lines_.length;
    if (lines_.ahead == 0) return;
    if (!clustered) return ops::prefetch(tensor, uint64_t{later} * count, count);
    const uint64_t start = uint64_t{later / cluster_groups} * lines_.length;
    ops::prefetch(tensor, start + later % cluster_groups * lines_.part_length, lines_.part_length);
  }

  /// Calls `visit(values, index)` with each read that the thread holds.
  void each(auto visit) {
    for_each_read([&](uint32_t k) {
      if (index(k) < limit()) visit(values_[k], index(k));
    });
  }

  /// Runs `result = step(result, value, index)` over the elements. `start` must change nothing when merged. Unless a
  /// step is `Costly` there is no branch, behind which a compiler would put the reads.
  template <bool Costly = false, class Result>
  Result fold(Result start, auto step, auto /*merge*/) {
    for_each_read([&](uint32_t k) {
      const bool inside = index(k) < limit();
      if (Costly && !inside) return;
      Result next = start;
      ops::unrolled<width>([&](uint32_t i) { next = step(next, values_[k][i], index(k) + i); });
      start = inside ? next : start;
    });
    return start;
  }

  static vec<T, width> read(Line<const T> from, uint32_t index) {
    return ops::load_vector<width>(address(from, index));
  }
  static void write(Line<T> to, uint32_t index, const vec<float, width>& values) {
    ops::store_vector(address(to, index), vec_cast<T>(values));
  }
  /// Gives `use(index / run)`. The elements of a read must share that quotient.
  static auto in_run(uint32_t index, const ops::Divider& run, auto use) { return use(run.quotient(index)); }

 private:
  static constexpr uint32_t most_reads = held_reads(width * sizeof(T), Transforms);
  static constexpr bool contiguous = F != Form::elements;

  static uint32_t reads() { return held_reads(width * sizeof(T), Transforms && target::has(Feature::cuda)); }
  /// On CUDA, most reads of single elements that no thread needs are left out.
  uint32_t needed() const { return width == 1 && target::has(Feature::cuda) ? lines_.reads : reads(); }
  /// Calls `visit(k)` for each of the others.
  template <uint32_t First = 0>
  void for_each_read(auto visit) const {
    constexpr uint32_t next = First + (First < 4 ? 2 : 4);
    ops::unrolled<next - First>([&](uint32_t i) { visit(First + i); });
    if constexpr (next < most_reads)
      if (next < needed()) for_each_read<next>(visit);
  }

  template <class Element>
  static Element* address(Line<Element> line, uint32_t index) {
    return line.first + (contiguous ? index : index * line.step);
  }
  uint32_t team_bits() const { return clustered ? std::countr_zero(group_threads) : lines_.team_bits; }
  uint32_t spacing_bits() const { return contiguous ? 0 : lines_.spacing_bits; }
  uint32_t index(uint32_t k) const { return first_ + (k * width << team_bits()); }
  uint32_t limit() const { return busy_ ? end() : 0; }

  bool busy_;
  uint32_t first_ = 0;
  std::array<vec<Value, width>, most_reads> values_;
};

/// The lanes of the CPU's subgroups, as a constant.
inline uint32_t cpu_lanes() { return target::has(Feature::avx512) ? 16 : target::has(Feature::avx2) ? 8 : 4; }

/// A whole subgroup, or one lane.
struct CpuTeam {
  uint32_t size;

  template <class T>
  T all(T value, auto combine) const {
    ops::unrolled<4>([&](uint32_t bit) {
      if (1U << bit < size) value = combine(value, subgroup::shuffle_xor(value, 1U << bit));
    });
    return value;
  }
};

/// Holds elements in the first-level cache: a thread's array is an array of vectors.
template <class T, class Value, Form F>
class CpuCursor : public Place {
 public:
  static constexpr bool clustered = false;
  static constexpr uint32_t width = 1;

  CpuCursor(const Lines& lines, Value (&values)[cpu_held_reads]) : Place(lines), values_(values) {
    const uint32_t own = group_id().x * lines.per_group + subgroup::id();
    const uint32_t blocks = along ? 1 : (lines.inner.divisor - 1) / cpu_lanes() + 1;
    outer_ = own / blocks;
    column_ = along ? 0 : uint64_t{own % blocks * cpu_lanes()} + subgroup::lane();
    line = outer_ * lines.inner.divisor + column_;
    part = group_id().y;
    member = along ? subgroup::lane() : 0;
  }

  static CpuTeam team() { return {along ? cpu_lanes() : 1}; }
  bool idle() const {
    return subgroup::id() >= lines_.per_group || outer_ * lines_.inner.divisor >= lines_.count ||
           (!along && column_ >= lines_.inner.divisor);
  }
  bool leads() const { return member == 0; }

  uint32_t stretches() const { return (end() - begin() + stretch_length() - 1) / stretch_length(); }
  void seek(uint32_t stretch) {
    start_ = begin() + stretch * stretch_length();
    length_ = std::min<uint32_t>(stretch_length(), end() - start_);
  }
  uint32_t held() const { return whole_reads() + holds(whole_reads()); }

  void load(auto convert, auto... sources) {
    for_each_read([&](size_t k) {
      // The processor's own prefetchers stop at the end of each page.
      constexpr size_t ahead = (along ? 2048 : 256) / sizeof(T);
      (native::emit<"prefetch $0">(native::in(address(sources, index(k)) + ahead)), ...);
      values_[k] = convert(*address(sources, index(k))...);
    });
  }

  void prefetch_later(std::span<const T> /*tensor*/) const {}

  void each(auto visit) {
    for_each_read([&](size_t k) { visit(vec<Value, 1>{values_[k]}, index(k)); });
  }

  template <bool Costly = false, class Result>
  Result fold(Result start, auto step, auto merge) {
    size_t k = 0;
    // Adding or comparing floats takes four cycles, so four go at once. The rarer forms stay short.
    if (along && std::is_same_v<Value, float> && target::has(Feature::avx2)) {
      std::array<Result, 4> results{start, start, start, start};
      for (; k + 4 <= whole_reads(); k += 4)
        ops::unrolled<4>([&](uint32_t i) { results[i] = step(results[i], values_[k + i], index(k + i)); });
      start = merge(merge(results[0], results[1]), merge(results[2], results[3]));
    }
    for (; k * team().size < length_; ++k)
      if (!along || holds(k)) start = step(start, values_[k], index(k));
    return start;
  }

  static vec<T, 1> read(Line<const T> from, size_t index) { return {*address(from, index)}; }
  static void write(Line<T> to, size_t index, const vec<float, 1>& values) { *address(to, index) = values[0]; }
  /// Where the lanes share a run, the first lane's index says so to the compiler.
  auto in_run(size_t index, const ops::Divider& run, auto use) const {
    return run.divisor % team().size == 0 ? use((index - member) / run.divisor) : use(run.quotient(index));
  }

 private:
  static constexpr bool along = F == Form::vectors;

  template <class Element>
  static Element* address(Line<Element> line, size_t index) {
    return line.first + (along ? index : index * line.step);
  }
  static uint32_t stretch_length() { return cpu_held_reads * team().size; }
  size_t index(size_t k) const { return start_ + k * team().size + member; }
  uint32_t whole_reads() const { return length_ / team().size; }
  bool holds(uint32_t k) const { return k * team().size + member < length_; }
  void for_each_read(auto visit) const {
    for (size_t k = 0; k < whole_reads(); ++k) visit(k);
    if (along && holds(whole_reads())) visit(whole_reads());
  }

  Value (&values_)[cpu_held_reads];
  size_t start_ = 0;
  uint32_t length_ = 0;
};

/// Calls `work` with the cursor that suits the device.
template <class T, class Value, Form F, bool Transforms = false>
void with_cursor(const Lines& lines, auto work) {
  if constexpr (GpuCursor<T, Value, F, Transforms>::clustered) {
    target::require(Feature::sm_90a);
  } else if (target::has(Feature::cpu)) {
    Value values[cpu_held_reads];
    CpuCursor<T, Value, F> cursor(lines, values);
    if (!cursor.idle()) work(cursor);
    return;
  }
  GpuCursor<T, Value, F, Transforms> cursor(lines);
  work(cursor);
}

}  // namespace treadle::reduce
