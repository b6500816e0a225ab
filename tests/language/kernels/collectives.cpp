#include "language/collectives.hpp"

using namespace treadle;

TREADLE_INSTANTIATE(collect_i8, language::collect<int8_t>);
TREADLE_INSTANTIATE(collect_u16, language::collect<uint16_t>);
TREADLE_INSTANTIATE(collect_i64, language::collect<int64_t>);
TREADLE_INSTANTIATE(collect_f16, language::collect<f16>);
TREADLE_INSTANTIATE(collect_f64, language::collect<double>);

/// Has more than 32 subgroups on a narrow device, and sums in a loop so that the same workgroup memory is used again.
TREADLE_KERNEL TREADLE_GROUP(10, 10, 10) void sum_to_thousand(std::span<float> out, uint32_t turns) {
  const auto [x, y, z] = local_id();
  const uint32_t i = x + 10 * y + 100 * z;
  for (uint32_t turn = 1; turn <= turns; ++turn) out[i] += group::sum(static_cast<float>((i + 1) * turn));
}

/// The lanes that skip the sum wait at the barrier meanwhile.
TREADLE_KERNEL TREADLE_GROUP(64) void count_odd(std::span<uint32_t> out) {
  TREADLE_SHARED uint32_t counts[64];
  const uint32_t i = local_id().x;
  if (i % 2 == 1) counts[i] = 2 * subgroup::sum(1U) / std::max(subgroup::size(), 2U);
  barrier();
  out[i] = counts[i | 1];
}

/// Writes eight results for each thread.
TREADLE_KERNEL TREADLE_GROUP(16, 4) void vote(std::span<const uint32_t> in, std::span<uint64_t> out) {
  const uint32_t i = local_id().x + 16 * local_id().y, x = in[i];
  uint64_t* results = &out[8 * i];
  results[0] = subgroup::size() << 16 | subgroup::id() << 8 | subgroup::lane();
  results[1] = subgroup::ballot(x % 2 == 0);
  results[2] = subgroup::any(x % 16 == 0) + 2 * subgroup::all(x % 16 != 1);
  const vec<uint16_t, 3> shuffled =
      subgroup::shuffle(vec_cast<uint16_t>(vec<uint32_t, 3>{x, i, 1}), x % subgroup::size());
  results[3] = shuffled.x + shuffled.y + shuffled.z;
  results[4] = subgroup::shuffle_xor(uint64_t{x} << 32 | i, subgroup::size() - 1);
  // The two sides of a branch are apart, even where they do the same.
  if (x % 3 == 0)  // NOLINT(bugprone-branch-clone)
    results[5] = subgroup::broadcast(i);
  else
    results[5] = subgroup::broadcast(i);
  for (uint32_t turn = 0;; ++turn) {
    if (turn == x % 4) {
      results[6] = subgroup::ballot(true);
      break;
    }
  }
  // All have met again after the loop.
  results[7] = subgroup::sum(1);
}

/// Notes the lanes that are together at joins which others miss by `break`, `continue`, `goto` or `return`.
TREADLE_KERNEL TREADLE_GROUP(64) void meet(std::span<const uint32_t> in, std::span<uint64_t> seen, bool waits) {
  const uint32_t i = thread_id().x, x = in[i];
  const auto note = [&](uint32_t place) { seen[i * language::meeting_count + place] = subgroup::ballot(true); };
  for (uint32_t outer = 0; outer < 2 + x % 2; ++outer) {
    note(8 * outer);
    for (uint32_t inner = 0; inner < 3; ++inner) {
      const uint32_t bits = x >> (9 * outer + 3 * inner);
      if (bits & 1) {
        if (in[bits % 64] % 4 == 0) break;
        if (in[bits % 61] % 4 == 0) continue;
        if (in[bits % 59] % 8 == 0) goto done;
      }
      note(8 * outer + 1 + inner);
      if (bits % 7 == 0 || in[bits % 53] % 8 == 0) {
        // The second operation on the way out belongs to the turn as much as the first.
        if (subgroup::any(true)) note(8 * outer + 4 + inner);
        break;
      }
    }
    note(8 * outer + 7);
  }
  note(24);
done:
  if (x % 7 == 0 || in[x % 64] % 7 == 0) return note(25);
  if (waits) {
    if (x % 5 == 0) return note(26);
    barrier();
  }
  note(27);
}

#define COUNT_IN_AND_AFTER_LOOP(inside, after)  \
  for (uint32_t turn = 0; turn < turns; ++turn) \
    if (turn == i % 2) {                        \
      (inside) = subgroup::sum(1U);             \
      break;                                    \
    }                                           \
  (after) = subgroup::sum(1U)

/// Counts the lanes that leave a loop together, and those after it, where the calls have no position of their own.
TREADLE_KERNEL TREADLE_GROUP(64) void count_leavers(std::span<vec<uint32_t, 4>> out, uint32_t turns) {
  const uint32_t i = local_id().x;
  COUNT_IN_AND_AFTER_LOOP(out[i].x, out[i].y);
  uint32_t (*const count)() = [] { return subgroup::sum(1U); };
  for (uint32_t turn = 0; turn < turns; ++turn)
    if (turn == i % 2) {
      out[i].z = count();
      break;
    }
  out[i].w = subgroup::size();
}
