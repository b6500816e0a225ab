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
  const auto get = [&](uint32_t line, uint32_t k) { return tile.get(tile.start_of(line) + position_of(plan, k)); };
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

void run_pass(const Plan& plan, const Block& block, const float* x, float* y, const Powers& powers, const auto& tile) {
  if (!plan.reads_directly) read_lines(plan, block, x, tile);
  for (uint32_t index = 0; index < plan.stage_count; ++index) {
    if (index != 0 || !plan.reads_directly) tile.meet();
    const auto run = [&]<uint32_t Radix>() { run_stage<Radix>(plan, index, block, x, y, tile); };
    if (!with_radix<false>(plan.stages[index].radix, run)) run_prime_stage(plan, index, block, powers, tile);
  }
  if (plan.writes_directly) return;
  tile.meet();
  write_lines(plan, block, y, tile);
}

/// A pass on a CPU, where a side that is direct moves whole vectors, before the stages or after them.
template <uint32_t Lanes>
void run_in_lanes(const Plan& plan, const float* x, float* y, const Powers& powers) {
  const Block block(plan);
  const uint32_t first = subgroup::id() * Lanes;
  if (first >= block.held()) return;
  const uint32_t held = std::min(block.held() - first, Lanes);
  const Side &in = plan.in, &out = plan.out;
  LaneTile::Memory memory;
  // Lanes past the last line repeat it, and so need no mask.
  const LaneTile tile(memory, std::min(local_id().x, block.held() - 1));
  if (plan.reads_directly) {
    const uint32_t part = plan.part.divisor, gap = plan.pitch - part;
    uint32_t at = 0, left = part;
    const LaneLines<Lanes, const float> lines{in, x + size_t{2} * block.origin(in, first), held};
    lines.read(plan.length, [&](uint32_t, Complex point) {
      tile.set(at++, point * in.scale);
      if (--left == 0) at += gap, left = part;
    });
  }
  run_pass(plan, block, x, y, powers, tile);
  if (!plan.writes_directly) return;

  // What `position_of` gives for each point, with no division.
  TREADLE_SHARED uint32_t positions[lane_points + Lanes];
  subgroup::barrier();
  positions[0] = 0;
  for (const Stage& stage : std::span(plan.stages).first(plan.stage_count))
    for (size_t digit = 1, done = stage.done.divisor; digit < stage.radix; ++digit)
      for (size_t i = 0; i < done; i += Lanes) {
        subgroup::barrier();
        positions[digit * done + i + subgroup::lane()] = positions[i + subgroup::lane()] + digit * stage.leg;
      }
  subgroup::barrier();
  const LaneLines<Lanes, float> lines{out, y + size_t{2} * block.origin(out, first), held};
  const auto point = [&](uint32_t i) { return tile.get(positions[i]); };
  lines.write(out.count / plan.cuts, [&](uint32_t k) {
    if (out.edge.kind == Edge::Kind::none) return point(k) * out.scale;
    return Operands::fetch(out.edge, k, point).combine(out.edge, k, {1, 1}) * out.scale;
  });
}

template <bool ByLanes>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(ByLanes ? lanes : threads)
    TREADLE_RESIDENT(resident_groups) void pass(const Plan& plan, std::span<const float> x, std::span<float> y) {
  TREADLE_SHARED Powers powers;
  find_powers(plan, powers);
  if constexpr (ByLanes) {
    target::require(Feature::cpu);
    barrier();
    if (target::has(Feature::avx512)) return run_in_lanes<16>(plan, x.data(), y.data(), powers);
    if (target::has(Feature::avx2)) return run_in_lanes<8>(plan, x.data(), y.data(), powers);
    run_in_lanes<4>(plan, x.data(), y.data(), powers);
  } else {
    with_tile<false>(
        plan, [&](const Block& block, const auto& tile) { run_pass(plan, block, x.data(), y.data(), powers, tile); });
  }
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

}  // namespace treadle::ops::fft

// Indexed by whether the device is the CPU.
TREADLE_INSTANTIATE(treadle_fft_pass, std::array{&treadle::ops::fft::pass<false>, &treadle::ops::fft::pass<true>});
