// A radix sort's passes, least significant digit first: count the digits, and then move each key to its place.
#pragma once

#include <treadle/kernel/native.hpp>

#include "ops/common/kernels/prefetch.hpp"
#include "ops/scan/kernels/chain.hpp"
#include "ops/scan/kernels/group_scan.hpp"
#include "ops/sort/kernels/keys.hpp"

namespace treadle::ops::sort {

/// The threads that rank their keys together, as one bit each of a word.
constexpr uint32_t team_size = 32;

template <uint32_t Bits, class Word>
uint32_t digit_of(const Plan& plan, Word key) {
  return static_cast<uint32_t>(plan.order.code(key) >> plan.digit * Bits) % (1U << Bits);
}

/// Where the count of a tile's keys in `bin` lies: rows hold bins, which hold tiles, so their prefix sums are places.
inline size_t count_index(const Plan& plan, Division place, uint32_t bin) {
  return ((size_t{place.quotient} << plan.digit_bits) + bin) * plan.tiles.divisor + place.remainder;
}

/// Counts one digit in each tile or, for chained passes, every digit in each row.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(threads) void count(const Plan& plan, Source from,
                                                                   std::span<uint32_t> counts) {
  if (target::has(Feature::cpu)) return;
  constexpr uint32_t batch = 8;
  TREADLE_SHARED uint32_t bins[sizeof(Word)][threads];
  const uint32_t thread = local_id().x, digits = plan.chained ? plan.order.bytes : 1,
                 mask = (1U << plan.digit_bits) - 1;
  const Division place = plan.tiles.divide(group_id().x);
  const uint32_t first = place.remainder * plan.tile, end = std::min(first + plan.tile, plan.length);
  unrolled<sizeof(Word)>([&](uint32_t digit) { bins[digit][thread] = 0; });
  barrier();
  for (uint32_t at = first + thread; at < end; at += batch * threads) {
    const auto keys = from.load<Word, batch>(plan, {place.quotient * plan.length, end, at, threads});
    unrolled<batch>([&](uint32_t i) {
      if (at + i * threads >= end) return;
      const Word code = plan.order.code(keys[i]) >> plan.digit * plan.digit_bits;
      unrolled<sizeof(Word)>([&](uint32_t digit) {
        if (digit == 0 || (target::has(Feature::cuda) && digit < digits))
          std::atomic_ref(bins[digit][code >> 8 * digit & mask]).fetch_add(1, std::memory_order_relaxed);
      });
    });
  }
  barrier();
  if (!target::has(Feature::cuda) || !plan.chained) {
    if (thread <= mask) counts[count_index(plan, place, thread)] = bins[0][thread];
    return;
  }
  for (uint32_t digit = 0; digit < digits; ++digit)
    std::atomic_ref(counts[(size_t{place.quotient} * digits + digit) * threads + thread])
        .fetch_add(bins[digit][thread], std::memory_order_relaxed);
}

/// The lanes of a warp that hold the same `digit`.
template <uint32_t Bits>
uint32_t lanes_alike(uint32_t digit) {
  uint32_t lanes = ~0U;
  unrolled<Bits>([&](uint32_t bit) {
    uint32_t votes = digit & 1U << bit;
    // Spelled so, all eight predicates come from one instruction, and each bit costs under three where C++ costs five.
    if (target::has(Feature::cuda))
      native::emit<"{ .reg .pred p; setp.ne.u32 p, $0, 0; vote.sync.ballot.b32 $0, p, -1; @!p not.b32 $0, $0; }">(
          native::inout(votes));
    else
      votes = static_cast<uint32_t>(subgroup::ballot(votes != 0)) ^ (votes != 0 ? 0 : ~0U);
    lanes &= votes;
  });
  return lanes;
}

/// The keys of this thread's bin in the `tile` tiles before the one whose status is `own`.
inline uint32_t look_back(uint32_t* own, uint32_t tile) {
  // Some twenty tiles start while one load comes back, so several are read at once.
  constexpr uint32_t window = 8;
  uint32_t before = 0;
  for (uint32_t back = 1, whole = 0; whole == 0;) {
    const auto statuses = make_vec<uint32_t, window>([&](uint32_t i) {
      return back + i <= tile ? chain::peek(*(own - size_t{back + i} * wide.bins())) : chain::whole_sum;
    });
    bool open = true;
    unrolled<window>([&](uint32_t i) {
      open &= (statuses[i] & chain::flags) != 0 && whole == 0;
      if (open) before += statuses[i] >> 2, whole = statuses[i] & chain::whole_sum, ++back;
    });
  }
  return before;
}

/// Orders a tile by one digit in workgroup memory, so that each bin's keys leave together. Chained, it is a pass of
/// Adinets and Merrill's Onesweep.
template <class Word, bool Wide>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP((Wide ? wide : narrow).bins())
    TREADLE_RESIDENT(3) void scatter(const Plan& plan, Source from, Target to, std::span<const uint32_t> places,
                                     std::span<uint32_t> statuses) {
  if (target::has(Feature::cpu) || (Wide && !target::has(Feature::cuda) && !target::has(Feature::vulkan))) return;
  constexpr Geometry shape = Wide ? wide : narrow;
  constexpr uint32_t bins = shape.bins(), items = shape.items(sizeof(Word)), teams = bins / team_size;
  TREADLE_SHARED Word staged_keys[bins * items];
  TREADLE_SHARED uint32_t staged_cargo[bins * items], shifts[bins];
  TREADLE_SHARED std::conditional_t<Wide, uint16_t, uint32_t> counts[teams][bins];
  const uint32_t thread = local_id().x, team = thread / team_size, lane = thread % team_size;
  // Without ballots, a team marks its lanes under their digits, in memory that the cargo needs only later.
  uint32_t* const marks = staged_cargo;
  unrolled<teams>([&](uint32_t i) {
    counts[i][thread] = 0;
    if (!Wide) marks[i * bins + thread] = 0;
  });
  const bool chained = Wide && target::has(Feature::cuda) && plan.chained;
  const uint32_t group = chained ? chain::take_ticket(statuses[0]) : (barrier(), group_id().x);
  const Division place = plan.tiles.divide(group);
  const uint32_t origin = place.quotient * plan.length, first = place.remainder * bins * items;
  const Positions own{origin, plan.length, first + team * items * team_size + lane, team_size};
  const auto keys = from.load<Word, items>(plan, own);
  if (chained && plan.ahead != 0) {
    const Division later = plan.tiles.divide(group + plan.ahead);
    const uint64_t start = uint64_t{later.quotient} * plan.length + uint64_t{later.remainder} * bins * items;
    prefetch(from.keys, start * plan.order.bytes, bins * items * plan.order.bytes);
    // Its own cargo is read only once the keys are ranked.
    prefetch(from.values, origin + first, bins * items);
  }

  // Each key's digit, above its rank among the team's keys with that digit. What is past the row's end comes last.
  vec<uint32_t, items> ranks;
  const auto meet = [] { Wide ? subgroup::barrier() : barrier(); };
  unrolled<items>([&](uint32_t i) {
    const uint32_t digit = digit_of<shape.digit_bits>(plan, keys[i]) | (own.holds(i) ? 0 : bins - 1);
    uint32_t& mark = marks[team * bins + digit];
    if constexpr (!Wide) std::atomic_ref(mark).fetch_or(1U << lane, std::memory_order_relaxed), meet();
    const uint32_t alike = Wide ? lanes_alike<shape.digit_bits>(digit) : mark;
    const uint32_t rank = counts[team][digit] + std::popcount(alike & ((1U << lane) - 1));
    meet();
    if (alike >> lane == 1) {
      counts[team][digit] = rank + 1;
      if (!Wide) mark = 0;
    }
    meet();
    ranks[i] = digit << 16 | rank;
    // Packed now, they take one register and not three.
    if (target::has(Feature::cuda)) native::emit<"mov.b32 $0, $0;">(native::inout(ranks[i]));
  });
  if (Wide) barrier();

  uint32_t total = 0;
  unrolled<teams>([&](uint32_t i) { total += counts[i][thread]; });
  uint32_t* const status = statuses.data() + (size_t{group} + 1) * bins + thread;
  if (chained) chain::publish(*status, total << 2, chain::own_sum);
  const uint32_t start = scan_threads<bins>(total).before;
  uint32_t next = start;
  unrolled<teams>([&](uint32_t i) { next += std::exchange(counts[i][thread], next); });
  barrier();
  unrolled<items>([&](uint32_t i) { ranks[i] = counts[team][ranks[i] >> 16] + (ranks[i] & 0xffff); });
  unrolled<items>([&](uint32_t i) { staged_keys[ranks[i]] = keys[i]; });
  const auto cargo = plan.cargo == Cargo::values ? own.load<uint32_t, items>(from.values.data())
                                                 : make_vec<uint32_t, items>([&](uint32_t i) { return own[i]; });

  uint32_t before = places[chained ? (size_t{place.quotient} * plan.order.bytes + plan.digit) * bins + thread
                                   : count_index(plan, place, thread)];
  if (chained) {
    const uint32_t earlier = look_back(status, place.remainder);
    chain::publish(*status, (earlier + total) << 2, chain::whole_sum);
    before += earlier;
  }
  if (plan.cargo != Cargo::none) unrolled<items>([&](uint32_t i) { staged_cargo[ranks[i]] = cargo[i]; });
  shifts[thread] = origin + before - start;
  barrier();

  const uint32_t held = plan.length - first;
  const auto sorted = make_vec<Word, items>([&](uint32_t i) { return staged_keys[i * bins + thread]; });
  const auto targets = make_vec<uint32_t, items>(
      [&](uint32_t i) { return shifts[digit_of<shape.digit_bits>(plan, sorted[i])] + i * bins + thread; });
  const auto write = [&](auto* rows, const auto& words) {
    unrolled<items>([&](uint32_t i) {
      if (i * bins + thread < held) rows[targets[i]] = words[i];
    });
  };
  if (!to.keys.empty()) with_stored_type<Word>(plan.order, [&]<class T>(T) { write(to.keys_as<T>(), sorted); });
  to.with_values(plan, [&](auto* rows) {
    write(rows, make_vec<uint32_t, items>([&](uint32_t i) { return staged_cargo[i * bins + thread]; }));
  });
}

/// Calls `visit(key, position, bin)` for each key of a core's tile, in order.
template <class Word>
void for_each_key(const Plan& given, const Source& from, Division place, auto visit) {
  const Plan plan = given;
  const size_t origin = size_t{place.quotient} * plan.length, first = place.remainder * plan.tile;
  const size_t end = std::min<size_t>(first + plan.tile, plan.length);
  with_stored_type<Word>(plan.order, [&]<class T>(T) {
    for (size_t at = first; at < end; ++at) {
      const T key = from.keys_as<T>()[origin + at];
      visit(key, at, digit_of<wide.digit_bits, Word>(plan, key));
    }
  });
}

/// `count` on the CPU, where a core takes a tile.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(1) void count_serially(const Plan& plan, Source from,
                                                                      std::span<uint32_t> counts) {
  target::require(Feature::cpu);
  TREADLE_SHARED uint32_t bins[wide.bins()];
  const Division place = plan.tiles.divide(group_id().x);
  for (uint32_t& bin : bins) bin = 0;
  for_each_key<Word>(plan, from, place, [&](auto, uint32_t, uint32_t bin) { ++bins[bin]; });
  for (uint32_t bin = 0; bin < wide.bins(); ++bin) counts[count_index(plan, place, bin)] = bins[bin];
}

/// `scatter` likewise.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(1) void scatter_serially(const Plan& plan, Source from, Target to,
                                                                        std::span<const uint32_t> places,
                                                                        std::span<uint32_t> /*statuses*/) {
  target::require(Feature::cpu);
  TREADLE_SHARED uint32_t next[wide.bins()];
  const Division place = plan.tiles.divide(group_id().x);
  const uint32_t origin = place.quotient * plan.length;
  for (uint32_t bin = 0; bin < wide.bins(); ++bin) next[bin] = origin + places[count_index(plan, place, bin)];
  for_each_key<Word>(plan, from, place, [&](auto key, uint32_t position, uint32_t bin) {
    to.store(plan, next[bin]++, key, from.cargo(plan, origin, position));
  });
}

}  // namespace treadle::ops::sort
