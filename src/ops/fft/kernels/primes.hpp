// A stage whose radix is a prime too large for a thread's registers.
#pragma once

#include "ops/fft/kernels/stages.hpp"

namespace treadle::ops::fft {

/// The powers of each large prime's generator, one prime after another, and the roots with those numbers.
struct Powers {
  Complex roots[most_powers];
  uint32_t numbers[most_powers];
};

/// Fills in a group's table, for use after a barrier. That takes less time than fetching it would.
inline void find_powers(const Plan& plan, Powers& powers) {
  for (uint32_t i = 0, first = 0; i < plan.prime_count; ++i) {
    const Prime& prime = plan.primes[i];
    const uint32_t count = powers_of(prime.modulus.divisor);
    for (uint32_t exponent = local_id().x; exponent < count; exponent += group_size().x) {
      uint32_t number = 1, square = prime.generator;
      unrolled<std::bit_width(most_powers)>([&](uint32_t bit) {
        number = prime.modulus.divide(number * ((exponent >> bit & 1) != 0 ? square : 1)).remainder;
        square = prime.modulus.divide(square * square).remainder;
      });
      powers.numbers[first + exponent] = number;
      powers.roots[first + exponent] = prime.roots(number);
    }
    first += count;
  }
}

/// A share of a butterfly. Opposite results are `even` plus and minus `odd` times i, and the first is `total`.
struct Share {
  Points<share_pairs> even, odd;
  Complex total;
};

/// With points and results both taken in the order of a generator's powers, as in Rader's scheme, point `j` reaches
/// result `k` through root `j + k`. So a window of roots slides along, and each pair of points needs one more.
void run_prime_stage(const Plan& plan, uint32_t index, const Block& block, const Powers& table, const auto& tile) {
  const Stage& stage = plan.stages[index];
  const uint32_t* powers = table.numbers + stage.first_power;
  const uint32_t prime = stage.radix, pairs = prime / 2;

  const auto compute = [&](uint32_t line, uint32_t item, uint32_t share) {
    const Legs at = Site(plan, index, block, tile, line, item).in_tile();
    const Complex* own = table.roots + stage.first_power + share * share_pairs;
    Share sums{.odd = {}, .total = tile.get(at(0))};
    Points<share_pairs> window;
    unrolled<share_pairs>([&](uint32_t k) { sums.even[k] = sums.total; });
    unrolled<share_pairs - 1>([&](uint32_t k) { window[k + 1] = own[k]; });
#pragma unroll share_pairs
    for (uint32_t j = 0; j < pairs; ++j) {
      unrolled<share_pairs - 1>([&](uint32_t k) { window[k] = window[k + 1]; });
      window.back() = own[j + share_pairs - 1];
      const uint32_t number = powers[j];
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
    unrolled<share_pairs>([&](uint32_t k) { numbers[k] = powers[first + k]; });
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
      const uint32_t number = powers[first + k];
      turn(number), turn(prime - number);
    }
  });
}

}  // namespace treadle::ops::fft
