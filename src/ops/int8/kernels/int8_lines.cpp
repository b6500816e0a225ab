// Brings the lines of an operand into the form that a product's kernel takes.
#include <algorithm>

#include <treadle/ops/vectors.hpp>

#include "words.hpp"

using namespace treadle;
using namespace treadle::int8;

/// A team of threads for each line. `to`, whose lines are dense, may be `from`; it and `sums` may each be empty.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(line_threads) void treadle_int8_lines(const LinePlan& plan,
                                                                                     std::span<const uint32_t> from,
                                                                                     std::span<uint32_t> to,
                                                                                     std::span<uint32_t> sums) {
  TREADLE_SHARED uint32_t shares[line_threads];
  const uint32_t team = target::has(Feature::cpu) ? cpu_team : 1U << plan.team_bits, teams = line_threads / team;
  const uint32_t thread = local_id().x, first_line = group_id().x * teams, line = first_line + thread / team;
  const uint32_t words = (plan.depth + piece_bytes - 1) / piece_bytes * (piece_bytes / 4);
  uint32_t sum = 0;
  with_load_type([&]<size_t Words>(vec<uint32_t, Words>) {
    if (line >= plan.count) return;
#pragma unroll 2
    for (uint32_t at = thread % team * Words; at < words; at += team * Words) {
      const uint32_t* first = from.data() + line * (plan.stride / 4) + at;
      const auto word = [&](uint32_t i) { return (at + i) * 4 < plan.depth ? first[i] : 0; };
      auto values = plan.in_pieces ? ops::load_vector<Words>(first) : make_vec<uint32_t, Words>(word);
      ops::unrolled<Words>([&](uint32_t i) {
        const auto inside = static_cast<int32_t>(plan.depth - (at + i) * 4);
        values[i] = (values[i] ^ plan.flip) & (inside >= 4 ? ~0U : (1U << std::clamp(inside, 0, 3) * 8) - 1);
        sum = gemm::add_product(sum, values[i] ^ (plan.is_signed ? tops : 0), ones);
      });
      if (!to.empty()) ops::store_vector(to.data() + size_t{line} * words + at, values);
    }
  });
  if (sums.empty()) return;
  shares[thread] = sum;
  barrier();
  if (thread >= teams || first_line + thread >= plan.count) return;
  // Signed bytes were summed as unsigned ones, each 128 too large. The turning start spreads threads over the banks.
  sum = plan.is_signed ? words * 4 * -128U : 0;
  for (uint32_t i = 0; i < team; ++i) sum += shares[thread * team + ((i + thread) & (team - 1))];
  sums[first_line + thread] = sum;
}
