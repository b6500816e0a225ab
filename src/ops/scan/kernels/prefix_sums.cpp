// Prefix sums along rows, whose elements are adjacent, and along columns, whose neighbours' are.
#include <treadle/ops/vectors.hpp>

#include "ops/common/kernels/prefetch.hpp"
#include "ops/scan/kernels/chain.hpp"
#include "ops/scan/kernels/group_scan.hpp"
#include "ops/scan/kernels/plan.hpp"

namespace treadle::ops::scan {

template <class T>
using Sum = detail::Promoted<T>;

/// A long serial sum in two levels, so that its rounding error grows with about the root of its length.
template <class S>
struct Running {
  S far, near{};
  uint32_t count = 0;

  S with(S value) const { return far + (near + value); }
  void add(S value) {
    constexpr uint32_t near_terms = 64;
    near += value;
    if constexpr (std::is_integral_v<S>) return;
    if (++count % near_terms == 0) far += std::exchange(near, S{});
  }
};

/// Each word has half of a sum, with flags of its own. The halves belong together if those agree.
struct Status {
  std::array<uint64_t, 2> words;

  static Status of(auto sum, uint32_t flag) {
    const auto bits = std::bit_cast<uint64_t>(sum);
    return {{bits << 32 | flag, bits >> 32 << 32 | flag}};
  }
  static Status peek(const uint64_t* place) {
    Status status;
    native::emit<"ld.volatile.global.v2.u64 {$0}, [$1];">(native::out(status.words), native::in(place));
    return status;
  }
  void publish(uint64_t* place) const {
    native::emit<"st.volatile.global.v2.u64 [$0], {$1};">(native::in(place), native::in(words));
  }
  uint32_t flag() const { return words[0] & words[1] & chain::flags; }
  uint64_t bits() const { return words[0] >> 32 | words[1] >> 32 << 32; }
};

template <class S>
S subgroup_total(S value) {
  for (uint32_t bit = 1; bit < subgroup::size(); bit *= 2) value += subgroup::shuffle_xor(value, bit);
  return value;
}

/// Publishes the `total` of a row's tile number `tile`, and returns the sum of the tiles before it. One warp calls it.
/// Floats are chained as doubles, since thousands of tiles follow each other.
template <class S>
S look_back(uint64_t* statuses, uint32_t tile, S total) {
  using Wide = std::conditional_t<std::is_integral_v<S>, uint64_t, double>;
  const uint32_t lane = subgroup::lane();
  const auto place = [&](uint32_t number) { return statuses + size_t{number} * status_words; };
  if (lane == 0) Status::of(Wide{total}, chain::own_sum).publish(place(tile));
  Wide before = 0;
  for (uint32_t left = tile, whole = 0; whole == 0; left -= subgroup::size()) {
    Status status = Status::of(Wide{}, chain::whole_sum);
    do {
      if (lane < left) status = Status::peek(place(left - 1 - lane));
    } while (subgroup::any(status.flag() == 0));
    whole = subgroup::ballot(status.flag() == chain::whole_sum);
    if (lane <= static_cast<uint32_t>(std::countr_zero(whole))) before += std::bit_cast<Wide>(status.bits());
  }
  before = subgroup_total(before);
  if (lane == 0) Status::of(before + total, chain::whole_sum).publish(place(tile));
  return static_cast<S>(before);
}

/// A group holds a tile, or several short rows, in registers. A subgroup's vectors follow each other in memory.
template <class T>
void rows_by_groups(const Plan& plan, std::span<const T> input, T* y, Sum<T>* carries, uint64_t* statuses) {
  using S = Sum<T>;
  constexpr uint32_t size = vector_size<T>, vectors = vectors_held(sizeof(T));
  const bool chained = target::has(Feature::cuda) && plan.step == Step::chained;
  const uint32_t group = chained ? chain::take_ticket(statuses[0]) : group_id().x;
  const Division place = plan.tiles.divide(group);
  const uint32_t width = subgroup::size(), lane = subgroup::lane(), mask = (1U << plan.slot_bits) - 1;
  const uint32_t first_row = place.quotient * (threads * vectors >> plan.slot_bits);
  const uint64_t origin = uint64_t{first_row} * plan.length;
  const T* x = input.data() + origin;
  y += origin;
  // Calls `visit(v, offset, strip, whole)` for each vector that exists. Most tiles have only whole ones.
  const auto for_each_strip = [&](auto visit) {
    const auto each = [&](bool whole) {
      unrolled<vectors>([&](uint32_t v) {
        const uint32_t slot = (subgroup::id() * vectors + v) * width + lane, row = slot >> plan.slot_bits;
        const uint32_t position = place.remainder * plan.tile + (slot & mask) * size, start = row * plan.length;
        const uint32_t first = plan.reverse ? ((plan.length - 1) & -size) - position : position;
        if ((position < plan.length) & (first_row + row < plan.count))
          visit(v, start + first, Strip<size>{0, 1, whole ? size : plan.length - first}, whole);
      });
    };
    const bool ragged = plan.length % size != 0 && place.remainder == (plan.reverse ? 0 : plan.tiles.divisor - 1);
    plan.aligned && !ragged ? each(true) : each(false);
  };
  const auto in_order = [&](const vec<S, size>& values) {
    return make_vec<S, size>([&](uint32_t i) { return plan.reverse ? values[size - 1 - i] : values[i]; });
  };

  std::array<vec<S, size>, vectors> values{};
  for_each_strip(
      [&](uint32_t v, uint32_t at, auto strip, bool whole) { values[v] = strip.template load<S>(x + at, whole); });
  if (plan.ahead != 0) {
    const uint32_t rows = threads * vectors >> plan.slot_bits;
    const Division later = plan.tiles.divide(group + plan.ahead);
    prefetch(input, uint64_t{later.quotient} * rows * plan.length + uint64_t{later.remainder} * plan.tile,
             std::min(plan.tile, rows * plan.length));
  }
  if (plan.step == Step::totals) {
    S own{};
    unrolled<vectors>([&](uint32_t v) {
      S sum{};
      unrolled<size>([&](uint32_t i) { sum += values[v][i]; });
      own += sum;
    });
    const S whole = scan_subgroups<threads>(subgroup_total(own), threads / width).total;
    if (local_id().x == 0) carries[group] = whole;
    return;
  }
  S carry = plan.step == Step::carried ? carries[group] : S{};
  if (plan.step == Step::summed) {
    for (uint32_t back = lane; back < place.remainder; back += width) carry += carries[group - 1 - back];
    carry = subgroup_total(carry);
  }
  S total{};
  unrolled<vectors>([&](uint32_t v) {
    const vec<S, size> terms = in_order(values[v]);
    S sum{};
    unrolled<size>([&](uint32_t i) {
      const S earlier = std::exchange(sum, sum + terms[i]);
      values[v][i] = plan.exclusive ? earlier : sum;
    });
    for (uint32_t step = 1; step < width; step *= 2) {
      const S earlier = subgroup::shuffle(sum, (lane - step) & (width - 1));
      sum += (lane & mask) >= step ? earlier : S{};
    }
    const S earlier = subgroup::shuffle(sum, (lane - 1) & (width - 1));
    total = (v * width & mask) == 0 ? S{} : total;
    values[v] += total + ((lane & mask) != 0 ? earlier : S{});
    total += subgroup::shuffle(sum, width - 1);
  });
  Prefix<S> sums = scan_subgroups<threads>(total, std::max((mask + 1) / (width * vectors), 1U));

  if (chained) {
    TREADLE_SHARED S found;
    // The tickets' counter has the first status.
    uint64_t* row = statuses + size_t{1 + group - place.remainder} * status_words;
    if (subgroup::id() == 0) found = look_back(row, place.remainder, sums.total);
    barrier();
    carry = found;
  }
  sums.before += carry;
  for_each_strip([&](uint32_t v, uint32_t at, auto strip, bool whole) {
    strip.store(y + at, whole, in_order(values[v] + sums.before));
  });
}

/// On the CPU a subgroup is a vector register, which walks along a tile.
template <bool Reverse, class T>
void rows_by_subgroups(const Plan& plan, const T* x, T* y, Sum<T>* carries) {
  using S = Sum<T>;
  const uint32_t width = subgroup::size(), lane = subgroup::lane(), task = thread_id().x / width;
  const auto [row, tile] = plan.tiles.divide(task);
  if (row >= plan.count) return;
  const uint32_t first = tile * plan.tile, count = std::min(plan.tile, plan.length - first);
  const uint64_t origin = uint64_t{row} * plan.length + (Reverse ? plan.length - 1 - first : first);
  Running<S> running{plan.step == Step::carried ? carries[task] : S{}};
  const auto place = [&](uint64_t i) { return Reverse ? origin - i : origin + i; };
  // Calls `visit(terms, store)` for each vector. Only the last needs a mask.
  const auto for_each_vector = [&](auto visit) {
    uint64_t done = 0;
    for (; done + width <= count; done += width)
      visit(static_cast<S>(x[place(done + lane)]), [&](T result) { y[place(done + lane)] = result; });
    if (const uint64_t i = done + lane; done < count)
      visit(lane < count - done ? static_cast<S>(x[place(i)]) : S{}, [&](T result) {
        if (lane < count - done) y[place(i)] = result;
      });
  };
  if (plan.step == Step::totals) {
    for_each_vector([&](S terms, auto) { running.add(terms); });
    carries[task] = subgroup_total(running.with(S{}));
  } else if constexpr (sizeof(S) == 8) {
    // Shuffling such wide lanes takes longer than adding them one by one, which all lanes do as one.
    for (uint64_t i = 0; i < count; ++i) {
      const S term = x[place(i)];
      y[place(i)] = running.with(plan.exclusive ? S{} : term);
      running.add(term);
    }
  } else {
    for_each_vector([&](S terms, auto store) {
      const S sum = subgroup::scan(terms), earlier = subgroup::shuffle(sum, (lane - 1) & (width - 1));
      store(static_cast<T>(running.with(!plan.exclusive ? sum : lane != 0 ? earlier : S{})));
      running.add(subgroup::shuffle(sum, width - 1));
    });
  }
}

/// The same for a few lines that lie side by side: a vector holds as many steps of all of them as fit.
template <bool Reverse, class T>
void narrow_by_subgroups(const Plan& plan, const T* x, T* y, Sum<T>* carries) {
  using S = Sum<T>;
  const uint32_t width = subgroup::size(), lane = subgroup::lane(), task = thread_id().x / width;
  const auto [row, tile] = plan.tiles.divide(task);
  if (row >= plan.count) return;
  const uint32_t inner = plan.inner.divisor, used = width / inner * inner, column = lane % inner;
  const uint64_t size = uint64_t{plan.length} * inner, first = uint64_t{tile} * plan.tile * inner;
  const uint64_t count = std::min<uint64_t>(plan.tile * inner, size - first);
  const uint64_t origin = row * size + (Reverse ? size - 1 - first : first);
  Running<S> running{plan.step == Step::carried ? carries[task * inner + column] : S{}};
  const auto back = [&](S value, uint32_t distance) {
    const S other = subgroup::shuffle(value, (lane - distance) & (width - 1));
    return lane >= distance ? other : S{};
  };
  for (uint64_t done = 0; done < count; done += used) {
    const uint64_t at = Reverse ? origin - done - lane : origin + done + lane;
    const bool exists = lane < static_cast<uint32_t>(std::min<uint64_t>(used, count - done));
    S sum = exists ? static_cast<S>(x[at]) : S{};
    for (uint32_t distance = inner; distance < used; distance *= 2) sum += back(sum, distance);
    const S earlier = back(sum, inner);
    if (exists && plan.step != Step::totals) y[at] = static_cast<T>(running.with(plan.exclusive ? earlier : sum));
    running.add(subgroup::shuffle(sum, used - inner + column));
  }
  if (plan.step == Step::totals && lane < inner) carries[task * inner + lane] = running.with(S{});
}

template <class T>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(threads)
    TREADLE_RESIDENT(4) void rows(const Plan& plan, std::span<const T> x, std::span<T> y, std::span<Sum<T>> carries,
                                  std::span<uint64_t> statuses) {
  if (!target::has(Feature::cpu)) return rows_by_groups(plan, x, y.data(), carries.data(), statuses.data());
  if (sizeof(T) == 2 && plan.inner.divisor != 1)
    return plan.reverse ? narrow_by_subgroups<true>(plan, x.data(), y.data(), carries.data())
                        : narrow_by_subgroups<false>(plan, x.data(), y.data(), carries.data());
  if (plan.reverse) return rows_by_subgroups<true>(plan, x.data(), y.data(), carries.data());
  rows_by_subgroups<false>(plan, x.data(), y.data(), carries.data());
}

/// A thread walks down one tile of a column.
template <class T>
TREADLE_KERNEL TREADLE_UNCHECKED void columns(const Plan& plan, std::span<const T> x, std::span<T> y,
                                              std::span<Sum<T>> carries, std::span<uint64_t> /*statuses*/) {
  using S = Sum<T>;
  const uint32_t task = thread_id().x;
  const auto [rest, column] = plan.inner.divide(task);
  const auto [outer, tile] = plan.tiles.divide(rest);
  const uint32_t first = tile * plan.tile, count = std::min(plan.tile, plan.length - first);
  const int64_t pitch = plan.inner.divisor, step = plan.reverse ? -pitch : pitch;
  int64_t at = (int64_t{outer} * plan.length + (plan.reverse ? plan.length - 1 - first : first)) * pitch + column;
  Running<S> running{plan.step == Step::carried ? carries[task] : S{}};
  const auto walk = [&]<uint32_t Batch>() {
    for (uint32_t done = 0; done < count; done += Batch, at += Batch * step) {
      const auto terms =
          make_vec<S, Batch>([&](uint32_t i) { return static_cast<S>(x[at + std::min(i, count - done - 1) * step]); });
      S sum{};
      unrolled<Batch>([&](uint32_t i) {
        if (done + i >= count) return;
        const S earlier = std::exchange(sum, sum + terms[i]);
        if (plan.step != Step::totals) y[at + i * step] = static_cast<T>(running.with(plan.exclusive ? earlier : sum));
      });
      running.add(sum);
    }
  };
  // A GPU needs 64 KB of loads under way on each multiprocessor; a CPU looks ahead by itself.
  target::has(Feature::cpu) ? walk.template operator()<1>() : walk.template operator()<8>();
  if (plan.step == Step::totals) carries[task] = running.with(S{});
}

}  // namespace treadle::ops::scan

#define TREADLE_SCAN(name, T) \
  TREADLE_INSTANTIATE(name, std::array{&treadle::ops::scan::rows<T>, &treadle::ops::scan::columns<T>})
TREADLE_SCAN(treadle_scan_f16, treadle::f16);
TREADLE_SCAN(treadle_scan_bf16, treadle::bf16);
TREADLE_SCAN(treadle_scan_f32, float);
TREADLE_SCAN(treadle_scan_f64, double);
TREADLE_SCAN(treadle_scan_32, uint32_t);
TREADLE_SCAN(treadle_scan_64, uint64_t);
