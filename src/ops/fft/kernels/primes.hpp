// A stage whose radix is a prime too large for a thread's registers.
#pragma once

#include "ops/fft/kernels/stages.hpp"

namespace treadle::ops::fft {

/// A share of a butterfly. Opposite results are `even` plus and minus `odd` times i, and the first is `total`.
struct Share {
  Points<share_pairs> even, odd;
  Complex total;
};

/// With points and results both taken in the order of a generator's powers, as in Rader's scheme, point `j` reaches
/// result `k` through root `j + k`. So a window of roots slides along, and each pair of points needs one more.
void run_prime_stage(const Plan& plan, uint32_t index, const Block& block, const Power* table, const auto& tile) {
  const Stage& stage = plan.stages[index];
  const Power* powers = table + stage.first_power;
  const uint32_t prime = stage.radix, pairs = prime / 2;

  const auto compute = [&](uint32_t line, uint32_t item, uint32_t share) {
    const Legs at = Site(plan, index, block, tile, line, item).in_tile();
    const Power* own = powers + share * share_pairs;
    Share sums{.odd = {}, .total = tile.get(at(0))};
    Points<share_pairs> window;
    unrolled<share_pairs>([&](uint32_t k) { sums.even[k] = sums.total; });
    unrolled<share_pairs - 1>([&](uint32_t k) { window[k + 1] = own[k].root; });
#pragma unroll share_pairs
    for (size_t j = 0; j < pairs; ++j) {
      unrolled<share_pairs - 1>([&](uint32_t k) { window[k] = window[k + 1]; });
      window.back() = own[j + share_pairs - 1].root;
      const uint32_t number = powers[j].number;
      const Complex point = tile.get(at(number)), opposite = tile.get(at(prime - number));
      const Complex sum = point + opposite, difference = point - opposite;
      sums.total += sum;
      unrolled<share_pairs>([&](uint32_t k) {
        sums.even[k] += sum * window[k].x;
        sums.odd[k] += difference * window[k].y;
      });
    }
    return sums;
  };

  tile.for_each_share(stage, compute, [&](uint32_t line, uint32_t item, uint32_t share, const Share& sums) {
    const Site site(plan, index, block, tile, line, item);
    const Legs at = site.in_tile();
    const uint32_t first = share * share_pairs, count = std::min(pairs - first, share_pairs);
    std::array<uint32_t, share_pairs> numbers;
    unrolled<share_pairs>([&](uint32_t k) { numbers[k] = powers[first + k].number; });
    if (share == 0) tile.set(at(0), sums.total);
    unrolled<share_pairs>([&](uint32_t k) {
      if (k >= count) return;
      tile.set(at(numbers[k]), sums.even[k] - times_minus_i(sums.odd[k]));
      tile.set(at(prime - numbers[k]), sums.even[k] + times_minus_i(sums.odd[k]));
    });
    if (!site.turns()) return;

    const Roots roots = site.roots();
    const Legs by = site.turns_by();
    const auto turn = [&](uint32_t j) { tile.set(at(j), times(tile.get(at(j)), roots(by(j)))); };
    if (share == 0) turn(0);
#pragma nounroll
    for (uint32_t k = 0; k < count; ++k) {
      const uint32_t number = powers[first + k].number;
      turn(number), turn(prime - number);
    }
  });
}

}  // namespace treadle::ops::fft
