// Top-k on a CPU: a core collects a row's keys that are ahead of a bound, and lowers the bound whenever it has too
// many.
#pragma once

#include "ops/sort/kernels/keys.hpp"

namespace treadle::ops::sort {

/// The codes of the candidates, and their positions in rising order. All of a subgroup's lanes make each call.
template <class Word>
struct Sieve {
  Word* codes;
  uint32_t* positions;
  uint32_t count = 0;
  size_t lanes = subgroup::size(), lane = subgroup::lane();

  /// Calls `visit(code, exists)` with each vector of candidates.
  void for_each_vector(auto visit) const {
    size_t first = 0;
    for (; first + lanes <= count; first += lanes) visit(codes[first + lane], true);
    visit(codes[first + lane], subgroup::lane() < static_cast<uint32_t>(count - first));
  }

  /// Leaves the first `keep`, and returns a code that no later key needs to reach. It finds that by bisection.
  Word reduce(uint32_t keep) {
    subgroup::barrier();
    Word low = codes[0], high = low;
    for_each_vector([&](Word code, bool exists) {
      low = std::min(low, exists ? +code : +low), high = std::max(high, exists ? +code : +high);
    });
    low = subgroup::min(low), high = subgroup::max(high);
    uint32_t ahead = 0;
    while (low < high) {
      const Word middle = low + (high - low) / 2;
      Word own = 0;
      for_each_vector([&](Word code, bool exists) { own += exists & (code <= middle); });
      const uint32_t within = subgroup::sum(static_cast<uint32_t>(own));
      if (within >= keep) high = middle;
      if (within <= keep) low = middle + (within < keep);
      if (within < keep) ahead = within;
    }
    for (uint32_t all = std::exchange(count, 0), ties = keep - ahead, i = 0; i < all; ++i) {
      const Word code = codes[count] = codes[i];
      const bool tied = (code == low) & (ties != 0);
      positions[count] = positions[i];
      count += (code < low) | tied, ties -= tied;
    }
    subgroup::barrier();
    return low;
  }

  /// How many candidates go before this lane's, of those from `first` on.
  uint32_t rank(size_t first) const {
    const Word own = codes[first + lane];
    Word before = 0;
    size_t i = 0;
    for (; i < first; ++i) before += codes[i] <= own;
    for (; i < std::min<size_t>(first + lanes, count); ++i)
      before += (codes[i] < own) | ((codes[i] == own) & (static_cast<uint32_t>(i - first) < subgroup::lane()));
    for (; i < count; ++i) before += codes[i] < own;
    return static_cast<uint32_t>(before);
  }
};

/// A group for each row, of which only the first subgroup works.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(16) void sift(const Plan& given, Source from, Target to) {
  target::require(Feature::cpu);
  if (subgroup::id() != 0) return;
  const Plan plan = given;
  // Room for three times as many as are kept, so that each reduction lets a row go on for thrice as long.
  constexpr uint32_t times = 3, least_room = 64, spare = 32;
  TREADLE_SHARED Word codes[times * most_sifted + spare];
  TREADLE_SHARED uint32_t positions[times * most_sifted + spare];
  Sieve<Word> sieve{codes, positions};
  const size_t lanes = subgroup::size(), lane = subgroup::lane(), origin = size_t{group_id().x} * plan.length;
  const uint32_t room = std::max(times * plan.keep, least_room);
  with_stored_type<Word>(plan.order, [&]<class T>(T) {
    const T* const keys = from.keys_as<T>() + origin;
    const auto code_at = [&](size_t first) {
      const bool exists = subgroup::lane() < static_cast<uint32_t>(plan.length - first);
      return std::pair{plan.order.code<Word>(exists ? keys[first + lane] : 0), exists};
    };
    size_t first = 0;
    for (; first < std::min(plan.length, room); first += lanes)
      codes[first + lane] = code_at(first).first, positions[first + lane] = first + lane;
    sieve.count = std::min<size_t>(first, plan.length);
    while (sieve.count > plan.keep) {
      const Word bound = sieve.reduce(plan.keep);
      for (; first < plan.length && sieve.count < room; first += lanes) {
        const auto [code, exists] = code_at(first);
        for (uint64_t left = subgroup::ballot(exists & (code < bound)); left != 0; left &= left - 1) {
          const uint32_t position = positions[sieve.count] = first + std::countr_zero(left);
          codes[sieve.count++] = plan.order.code<Word>(keys[position]);
        }
      }
    }
    for (size_t start = 0; start < plan.keep; start += lanes) {
      const uint32_t rank = sieve.rank(start), position = positions[start + lane];
      if (start + lane < plan.keep)
        to.store(plan, size_t{group_id().x} * plan.keep + rank, keys[position], from.cargo(plan, origin, position));
    }
  });
}

}  // namespace treadle::ops::sort
