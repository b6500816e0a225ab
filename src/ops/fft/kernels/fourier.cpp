// The kernels of a Fourier transform: a pass over memory, and an edge alone.
#include "ops/fft/kernels/edges.hpp"
#include "ops/fft/kernels/lane_lines.hpp"
#include "ops/fft/kernels/primes.hpp"

namespace treadle::ops::fft {

template <uint32_t Radix>
void run_stage(const Plan& plan, uint32_t index, const Block& block, const float* x, float* y, const auto& tile) {
  const bool may_be_direct = !target::has(Feature::cpu);
  tile.for_each(plan.stages[index].deal, [&](uint32_t line, uint32_t item) {
    const Site site(plan, index, block, tile, line, item);
    Points<Radix> points;
    if (may_be_direct && index == 0 && plan.reads_directly) {
      const Legs at = site.in_buffer(plan.in);
      wait_for_input();
      points = load_all<Radix>(plan.in, x, at);
    } else {
      points = site.get<Radix>(tile);
    }
    points = butterfly(points);
    site.turn(points);
    if (may_be_direct && index + 1 == plan.stage_count && plan.writes_directly)
      unrolled<Radix>([&, at = site.in_buffer(plan.out)](uint32_t j) {
        reinterpret_cast<Complex*>(y)[at(j)] = points[j] * plan.out.scale;
      });
    else
      site.set(tile, points);
  });
}

void read_lines(const Plan& plan, const Block& block, const float* x, const auto& tile) {
  const Side& in = plan.in;
  // Calls `fetch(k, index)`, where `index(i)` is that of the line's element `i`, and keeps `combine(k, fetched)`.
  const auto copy = [&](auto fetch, auto combine) {
    tile.for_each(
        plan.reading,
        [&](uint32_t line, uint32_t k) {
          return fetch(k, [&](uint32_t i) { return block.origin(in, line) + i * in.step; });
        },
        [&](uint32_t line, uint32_t k, const auto& fetched) {
          const auto [part, offset] = plan.part.divide(k);
          tile.set(tile.start_of(line) + part * plan.pitch + offset, combine(k, fetched));
        });
  };
  wait_for_input();
  if (in.real)
    copy([&](uint32_t k, auto index) { return x[index(k)]; }, [](uint32_t, float value) { return Complex{value, 0}; });
  else if (in.edge.kind == Edge::Kind::none)
    copy([&](uint32_t k, auto index) { return load(x, index(k)); },
         [&](uint32_t, Complex value) { return value * in.scale; });
  else
    copy([&](uint32_t k,
             auto index) { return Operands::fetch(in.edge, k, [&](uint32_t i) { return load(x, index(i)); }); },
         [&](uint32_t k, const Operands& operands) { return operands.combine(in.edge, k, in.scale); });
}

/// The only edge on the way out is one that splits.
void write_lines(const Plan& plan, const Block& block, float* y, const auto& tile) {
  const Side& out = plan.out;
  const auto get = [&](uint32_t line, uint32_t k) { return tile.get(tile.start_of(line) + tile.position_of(k)); };
  const auto put = [&](uint32_t line, uint32_t k, Complex value) {
    store(out, y, block.origin(out, line) + k * out.step, value);
  };
  if (out.edge.kind == Edge::Kind::none)
    return tile.for_each(plan.writing, [&](uint32_t line, uint32_t k) {
      if (k * plan.cuts + block.cut(line) < out.count) put(line, k, get(line, k));
    });
  tile.for_each(plan.writing, [&](uint32_t line, uint32_t k) {
    const auto [own, opposite] = untangle(out.edge, k, get(line, k), get(line, k == 0 ? 0 : plan.length - k));
    put(line, plan.length - k, opposite);
    put(line, k, own);
  });
}

/// On the CPU an edge is crossed inside the tile, two opposite points at a time.
inline void read_lines(const Plan& plan, const Block& block, const float* x, const LaneTile& tile) {
  LaneLines(plan, block, tile, plan.in, x).read([&](uint32_t k, Complex point) { tile.set(tile.place_of(k), point); });
  const Edge& edge = plan.in.edge;
  if (edge.kind == Edge::Kind::none) return;
  const auto crossed = [&](uint32_t k) {
    return Operands::fetch(edge, k, [&](uint32_t i) { return tile.get(tile.place_of(i)); }).combine(edge, k, {1, 1});
  };
  for (uint32_t k = 0; 2 * k <= plan.length; ++k) {
    const Complex own = crossed(k);
    tile.set(tile.place_of(plan.length - k), crossed(plan.length - k));
    tile.set(tile.place_of(k), own);
  }
}

inline void write_lines(const Plan& plan, const Block& block, float* y, const LaneTile& tile) {
  const auto get = [&](uint32_t k) { return tile.get(tile.position_of(k)); };
  if (plan.out.edge.kind == Edge::Kind::split)
    for (uint32_t k = 0; 2 * k <= plan.length; ++k) {
      const auto [own, opposite] = untangle(plan.out.edge, k, get(k), get(k == 0 ? 0 : plan.length - k));
      tile.set(tile.position_of(plan.length - k), opposite);
      tile.set(tile.position_of(k), own);
    }
  LaneLines(plan, block, tile, plan.out, y).write(get);
}

template <bool ByLanes>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(ByLanes ? lanes : threads)
    TREADLE_RESIDENT(resident_groups) void pass(const Plan& plan, std::span<const float> x, std::span<float> y) {
  TREADLE_SHARED Powers powers;
  find_powers(plan, powers);
  if (ByLanes) barrier();
  with_tile<ByLanes>(plan, [&](const Block& block, const auto& tile) {
    if (!plan.reads_directly) read_lines(plan, block, x.data(), tile);
    for (uint32_t index = 0; index < plan.stage_count; ++index) {
      if (index != 0 || !plan.reads_directly) tile.meet();
      const auto run = [&]<uint32_t Radix>() { run_stage<Radix>(plan, index, block, x.data(), y.data(), tile); };
      if (!with_radix<false>(plan.stages[index].radix, run)) run_prime_stage(plan, index, block, powers, tile);
    }
    if (plan.writes_directly) return;
    tile.meet();
    write_lines(plan, block, y.data(), tile);
  });
}

/// Takes lines through the edge of `in` with no transform, a thread to each point of `out`. Lines are `inner` apart.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_fft_edge(const Side& in, const Side& out, Divider inner, Divider count,
                                                       std::span<const float> x, std::span<float> y) {
  const auto [rest, column] = inner.divide(thread_id().x);
  const auto [outer, k] = count.divide(rest);
  const Operands operands = Operands::fetch(
      in.edge, k, [&](uint32_t i) { return load(x.data(), (outer * in.count + i) * inner.divisor + column); });
  store(out, y.data(), thread_id().x, operands.combine(in.edge, k, in.scale));
}

/// The same on the CPU for an edge that splits or joins: a thread to each float (x) of each line (y), so that every
/// access is one vector's.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(512) void treadle_fft_untangle(const Side& in, const Side& out,
                                                                              std::span<const float> x,
                                                                              std::span<float> y) {
  target::require(Feature::cpu);
  const uint32_t at = thread_id().x, k = at / 2, size = in.edge.size;
  if (k >= out.count) return;
  const size_t line = thread_id().y;
  const float* const from = x.data() + 2 * line * in.count;
  // The opposite point is read backwards, and so its parts are exchanged. Before a split, point `size` is the first.
  const auto part = [&](uint32_t i) {
    if (i < 2 * in.count) return from[i];
    return i % 2 == 0 ? +from[0] : +from[1];
  };
  const float own = part(at), opposite = part(2 * size + 1 - at);
  const float own_other = subgroup::shuffle_xor(own, 1), opposite_other = subgroup::shuffle_xor(opposite, 1);
  const bool real = subgroup::lane() % 2 == 0;
  const Operands operands{{real ? own : own_other, real ? own_other : own},
                          {real ? opposite_other : opposite, real ? opposite : opposite_other}};
  const Complex point = operands.combine(in.edge, k, in.scale) * out.scale;
  y[2 * line * out.count + at] = real ? +point.x : +point.y;
}

}  // namespace treadle::ops::fft

// Indexed by whether the device is the CPU.
TREADLE_INSTANTIATE(treadle_fft_pass, std::array{&treadle::ops::fft::pass<false>, &treadle::ops::fft::pass<true>});
