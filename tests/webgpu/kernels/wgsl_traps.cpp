// Programs that are hard to say in WGSL. Each runs on the host, through wgpu and in Chromium.
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

#include "differential/program.hpp"

namespace wgsl_traps {

using differential::Cells, differential::group_size;
using treadle::barrier;

inline uint32_t local() { return treadle::local_id().x; }

/// Shifts of every size bring the operands under 2^32 and over it.
inline void wide_integers(Cells c) {
  const uint64_t x = c.wide[0] >> c.word(0) % 64, y = c.wide[1] >> c.word(1) % 64 | 1;
  const int64_t a = static_cast<int64_t>(c.wide[2]) >> c.word(2) % 64,
                b = static_cast<int64_t>(c.wide[3]) >> c.word(3) % 64;
  c.a[0] = (x < y) + 2 * (a < b) + 4 * (x == y) + 8 * (a >= -b) + 16 * std::countl_zero(x) + 1024 * std::popcount(y);
  c.a[1] = std::bit_cast<uint32_t>(static_cast<float>(x));
  c.a[2] = std::bit_cast<uint32_t>(static_cast<float>(a));
  c.a[3] = static_cast<int32_t>(static_cast<float>(static_cast<int32_t>(c.word(7)) >> 2));
  c.wide[0] = x * y + (x << c.word(4) % 64);
  c.wide[1] = x / y;
  c.wide[2] = x % y - std::rotl(x, static_cast<int>(c.word(5)));
  c.wide[3] = b < -1 || b > 0 ? a / b : std::min(a, b);
  c.wide[4] = b < -1 || b > 0 ? a % b : std::max(x, y);
  c.wide[5] = static_cast<uint64_t>(static_cast<float>(x >> 1));
  c.wide[6] = static_cast<int64_t>(static_cast<float>(a >> 2));
  for (uint64_t i = UINT32_MAX - c.word(6) % 3; i < UINT32_MAX + uint64_t{2} + c.thread % 3; ++i) c.wide[7] += i >> 1;
}

/// Neighbouring threads store parts of one word, in a buffer and in workgroup memory.
inline void narrow_stores(Cells c) {
  TREADLE_SHARED uint8_t bytes[group_size];
  TREADLE_SHARED int16_t halves[group_size];
  bytes[local()] = c.word(0);
  halves[local()] = c.word(1);
  barrier();
  c.byte_column[0] = bytes[group_size - 1 - local()];
  c.a[0] = halves[(local() + 1) % group_size] / (static_cast<int8_t>(bytes[local()]) | 0x40);
}

/// One array, and one buffer, are each reached as vectors, as words and by atomics.
inline void several_types(Cells c) {
  using Quad = treadle::vec<uint32_t, 4>;
  TREADLE_SHARED Quad quads[group_size / 4];
  quads[local() / 4][local() % 4] = c.word(0);
  barrier();
  *reinterpret_cast<Quad*>(c.a) = quads[c.word(1) % (group_size / 4)] + *reinterpret_cast<const Quad*>(c.input + 4);
  std::atomic_ref(c.a[5]).fetch_add(c.input[c.thread], std::memory_order_relaxed);
  c.b[0] = reinterpret_cast<const uint16_t*>(c.input)[c.thread];
}

/// Infinity is no constant in WGSL, and a compiler may take a compensated sum for a plain one.
inline void special_numbers(Cells c) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto x = static_cast<float>(c.word(0) % 1000) - 500;
  c.a[0] = std::bit_cast<uint32_t>(x < 0 ? -infinity : std::fmin(infinity, x));
  c.a[1] = std::bit_cast<uint32_t>(x * 0.0F);
  const float undefined = (x < 0 ? infinity : x) * 0.0F;
  c.a[2] = (undefined != undefined) + 2 * (undefined != x) + 4 * (std::fmax(undefined, x) == x);
  c.b[0] = std::isnan(undefined > 1 ? 1 : undefined);
  const float sum = 0x1p26F + x;
  c.a[3] = std::bit_cast<uint32_t>(x - (sum - 0x1p26F));
  c.a[4] = std::bit_cast<uint32_t>(std::numeric_limits<float>::max() / (x < 0 ? 2 : 4));
}

inline uint32_t from_neighbour(uint32_t value) {
  TREADLE_SHARED uint32_t passed[group_size];
  passed[local()] = value;
  barrier();
  value = passed[local() ^ 1];
  barrier();
  return value;
}

inline void early_return(Cells c) {
  for (uint32_t turn = 0; turn < 1000000; ++turn) {
    if (turn > local() / 2 % 5) return;
    c.a[0] = from_neighbour(c.a[0]) + turn;
  }
}

/// The numbers of turns come from workgroup memory, a buffer and a table.
inline void loaded_conditions(Cells c) {
  TREADLE_SHARED uint8_t turns;
  static constexpr uint64_t table[] = {1, 3, 2, 4};
  if (local() == 0) turns = c.word(0) % 3 + 1;
  barrier();
  for (uint32_t turn = 0; turn < turns + c.input[3] % 2 + table[treadle::group_id().x]; ++turn)
    c.a[0] += from_neighbour(c.a[0]);
}

/// WGSL takes a whole array to vary if one element does.
inline void mixed_array(Cells c) {
  uint32_t counts[] = {2, c.word(0), 3, c.word(1)};
  for (uint32_t turn = 0; turn < counts[treadle::group_id().x * 2]; ++turn) c.a[0] += from_neighbour(c.a[0]);
  c.a[1] = counts[c.word(2) % 4];
}

/// Threads part on the way out of a loop that they leave together, before the barriers of its other turns.
inline void divergent_exit(Cells c) {
  for (uint32_t turn = 0; turn < 3; ++turn) {
    if (turn == 1 + treadle::group_id().x * 5) {
      for (uint32_t i = 0; i < c.word(0) % 4; ++i)
        if (++c.b[i] % 2 == 0) return;
      c.b[7] = 1;
      return;
    }
    c.a[0] += from_neighbour(c.a[0]);
  }
}

inline void collectives(Cells c) {
  c.a[0] = treadle::group::sum(c.word(0));
  c.wide[0] = treadle::group::scan(c.wide[0]);
  c.a[1] = treadle::group::max(static_cast<int32_t>(c.word(1)));
}

template <uint32_t Depth>
void nest(Cells c) {
  if constexpr (Depth > 0) {
    if (c.input[Depth] % 512 == c.thread) return;
    c.b[Depth % 8] += Depth;
    nest<Depth - 1>(c);
    c.a[Depth % 8] = c.a[Depth % 8] * 3 + Depth;
  }
}

#define STEP(n) \
  case n: c.a[(n) % 8] = c.a[(n) % 8] * 5 + (n); [[fallthrough]];
#define STEPS(n) \
  STEP(n##0) STEP(n##1) STEP(n##2) STEP(n##3) STEP(n##4) STEP(n##5) STEP(n##6) STEP(n##7) STEP(n##8) STEP(n##9)

/// Each case is a statement that all those before it may jump out of.
inline void falling_cases(Cells c) {
  for (uint32_t turn = 0; turn < c.thread % 3; ++turn) switch (c.word(turn) % 80) {
      STEPS() STEPS(1) STEPS(2) STEPS(3) STEPS(4) STEPS(5) STEPS(6) default : ++c.b[0];
    }
}

#undef STEPS
#undef STEP

}  // namespace wgsl_traps

TREADLE_INSTANTIATE(
    trap_programs,
    std::array{&differential::plain<wgsl_traps::wide_integers>, &differential::grouped<wgsl_traps::narrow_stores>,
               &differential::grouped<wgsl_traps::several_types>, &differential::plain<wgsl_traps::special_numbers>,
               &differential::grouped<wgsl_traps::early_return>, &differential::grouped<wgsl_traps::loaded_conditions>,
               &differential::grouped<wgsl_traps::mixed_array>, &differential::grouped<wgsl_traps::divergent_exit>,
               &differential::grouped<wgsl_traps::collectives>, &differential::unchecked<wgsl_traps::nest<70>>,
               &differential::unchecked<wgsl_traps::falling_cases>});
