// Finds the first keys of a row without sorting it.
#pragma once

#include "ops/scan/kernels/group_scan.hpp"
#include "ops/sort/kernels/keys.hpp"

namespace treadle::ops::sort {

/// The loads that a thread has under way at once.
constexpr uint32_t batch = 8;

/// Writes the least code of each bucket, with a thread for each. A subgroup reads its buckets together, if it is wide.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(threads) void bests(const Plan& plan, Source from, Target to) {
  const Division place = plan.tiles.divide(group_id().x);
  const uint32_t width = subgroup::size(), lane = subgroup::lane(), bucket = place.remainder * threads + local_id().x;
  const uint32_t buckets = (plan.length - 1) / bucket_size + 1;
  const auto least = [&](uint32_t start, uint32_t apart, uint32_t step) {
    auto codes = splat<batch>(~Word{0});
    for (uint32_t offset = 0; offset < bucket_size; offset += step) {
      const auto keys =
          from.load<Word, batch>(plan, {place.quotient * plan.length, plan.length, start + offset, apart});
      unrolled<batch>([&](uint32_t i) { codes[i] = std::min(codes[i], plan.order.code(keys[i])); });
    }
    return codes;
  };
  Word best = ~Word{0};
  if (width < batch) {
    const auto codes = least(bucket * bucket_size, 1, batch);
    unrolled<batch>([&](uint32_t i) { best = std::min(best, codes[i]); });
  } else {
    const uint32_t own = place.remainder * threads + subgroup::id() * width;
    for (uint32_t first = 0; first < width && own + first < buckets; first += batch) {
      const auto codes = least((own + first) * bucket_size + lane, bucket_size, width);
      unrolled<batch>([&](uint32_t i) {
        const Word code = subgroup::min(codes[i]);
        best = lane == first + i ? code : best;
      });
    }
  }
  if (bucket < buckets) to.keys_as<Word>()[place.quotient * buckets + bucket] = best;
}

/// Writes a row's first `plan.keep` keys and their positions, in the order that they had. If `from.values` lists that
/// many buckets of the row, in order, it looks only in those.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(threads) void select(const Plan& plan, Source from, Target to) {
  TREADLE_SHARED uint32_t bins[threads], found[3];
  const uint32_t thread = local_id().x, row = group_id().x;
  const bool listed = !from.values.empty();
  const uint32_t count = listed ? plan.keep * bucket_size : plan.length;
  // Calls `visit(keys, positions)` for each of this thread's batches, which start at `own` and lie in one bucket each.
  const auto for_each_batch = [&](uint32_t own, uint32_t apart, auto visit) {
    for (uint32_t first = 0; first < count; first += batch * threads) {
      const uint32_t at = first + own, entry = row * plan.keep + std::min(at, count - 1) / bucket_size;
      const uint32_t start = listed ? from.values[entry] * bucket_size + at % bucket_size : at;
      const Positions positions{row * plan.length, plan.length, at < count ? start : plan.length, apart};
      visit(from.load<Word, batch>(plan, positions), positions);
    }
  };

  // Byte by byte from the top, the code of the last key kept. Of those that start so, `wanted` are kept.
  Word prefix = 0;
  uint32_t wanted = plan.keep, shift = plan.order.bytes * 8;
  for (uint32_t alike = 0; shift != 0 && alike != wanted;) {
    shift -= 8;
    bins[thread] = 0;
    barrier();
    constexpr uint32_t team = bucket_size / batch;
    for_each_batch(thread / team * bucket_size + thread % team, team, [&](const auto& keys, const auto& positions) {
      unrolled<batch>([&](uint32_t i) {
        const Word top = plan.order.code(keys[i]) >> shift;
        if (positions.holds(i) && top >> 8 == prefix)
          std::atomic_ref(bins[top % threads]).fetch_add(1, std::memory_order_relaxed);
      });
    });
    barrier();
    const uint32_t own = bins[thread], before = scan_threads<threads>(own).before;
    if (before < wanted && wanted <= before + own) found[0] = thread, found[1] = wanted - before, found[2] = own;
    barrier();
    prefix = prefix << 8 | found[0], wanted = found[1], alike = found[2];
  }

  uint32_t ahead = 0, tied = 0;
  for_each_batch(thread * batch, 1, [&](const auto& keys, const auto& positions) {
    // A batch's keys ahead of the prefix are counted in the low half of a word, and those tied with it in the high.
    constexpr uint32_t tie = 1 << 16;
    uint32_t sum = 0;
    const auto marks = make_vec<uint32_t, batch>([&](uint32_t i) {
      const Word top = plan.order.code(keys[i]) >> shift;
      const uint32_t mark = !positions.holds(i) || top > prefix ? 0 : top == prefix ? tie : 1;
      return sum += mark, mark;
    });
    Prefix<uint32_t> sums = scan_threads<threads>(sum);
    unrolled<batch>([&](uint32_t i) {
      const uint32_t ties = tied + sums.before / tie, index = ahead + sums.before % tie + std::min(ties, wanted);
      if (marks[i] == 1 || (marks[i] == tie && ties < wanted)) to.values[row * plan.keep + index] = positions[i];
      sums.before += marks[i];
    });
    ahead += sums.total % tie, tied += sums.total / tie;
    barrier();
  });
  if (to.keys.empty()) return;
  with_stored_type<Word>(plan.order, [&]<class T>(T) {
    for (uint32_t index = row * plan.keep + thread; index < (row + 1) * plan.keep; index += threads)
      to.keys_as<T>()[index] = from.keys_as<T>()[row * plan.length + to.values[index]];
  });
}

}  // namespace treadle::ops::sort
