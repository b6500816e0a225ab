// The kernels of a Fourier transform: a pass over memory, an edge alone, and Bluestein's chirp.
#include "ops/fft/kernels/butterflies.hpp"
#include "ops/fft/kernels/edges.hpp"
#include "ops/fft/kernels/lane_lines.hpp"
#include "ops/fft/kernels/tiles.hpp"

namespace treadle::ops::fft {

/// A pass's buffers. The weights are those of its edges.
struct Buffers {
  std::span<const float> x;
  std::span<float> y;
  std::span<const Complex> in_weights, out_weights;
};

/// The lines that this workgroup takes.
struct Block {
  explicit Block(const Plan& plan) {
    const auto [rest, block] = plan.blocks.divide(group_id().x);
    const auto [outer, middle] = plan.middle.divide(rest);
    first = {block * plan.lines, middle, outer};
    held = std::min(plan.lines, plan.line_count - first.x);
  }
  /// The element at which one of them starts.
  uint32_t origin(const Side& side, uint32_t line) const {
    return (first.x + line) * side.strides[0] + first.y * side.strides[1] + first.z * side.strides[2];
  }

  Index3 first;
  uint32_t held;
};

/// Where in a line's tile the transform numbered `index` starts, once `stages` have run: its digits, reversed.
inline uint32_t position_of(const Plan& plan, uint32_t stages, uint32_t index) {
  uint32_t position = 0;
  for (uint32_t stage = 0; stage < stages; ++stage) {
    const Division digit = plan.stages[stage].radix.divide(index);
    position += digit.remainder * plan.stages[stage].leg;
    index = digit.quotient;
  }
  return position;
}

/// Runs stage number `index`. Neighbouring threads take the same butterfly of neighbouring transforms, which lie a
/// pitch apart in the tile, and whose results are neighbours in the output.
template <uint32_t Radix>
void run_stage(const Plan& plan, uint32_t index, const Block& block, const Buffers& buffers, const auto& tile) {
  const Stage& stage = plan.stages[index];
  const bool last = index + 1 == plan.stage_count, may_be_direct = !target::has(Feature::cpu);
  tile.for_each(stage.deal, [&](uint32_t line, uint32_t item) {
    const auto [offset, transform] = stage.done.divide(item);
    const uint32_t at = tile.start_of(line) + position_of(plan, index, transform) + offset;
    Points<Radix> points;
    if (may_be_direct && index == 0 && plan.reads_directly) {
      const auto* x = reinterpret_cast<const Complex*>(buffers.x.data());
      const uint32_t first = block.origin(plan.in, line) + item * plan.in.step, apart = stage.deal.count * plan.in.step;
      unrolled<Radix>([&](uint32_t j) { points[j] = x[first + j * apart]; });
      if (plan.in.scale.y < 0) unrolled<Radix>([&](uint32_t j) { points[j] = conjugate(points[j]); });
    } else {
      unrolled<Radix>([&](uint32_t j) { points[j] = tile.get(at + j * stage.leg); });
    }
    points = butterfly(points);

    const bool twists = last && plan.twist.order != 1;
    const uint32_t m = plan.twist_axis == 0 ? block.first.x + line : block.first.y;
    if (target::has(Feature::cpu)) {
      // Apart, since only the twist differs between lanes.
      if (!last) twiddle(points, stage.roots, offset);
      if (twists) twiddle(points, plan.twist, m * stage.deal.count);
    } else if (!last || twists) {
      twiddle(points, last ? Roots(plan.twist) : Roots(stage.roots), last ? m * stage.deal.count : offset);
    }
    if (twists) {
      const Complex common = plan.twist(m * item);
      unrolled<Radix>([&](uint32_t j) { points[j] = times(points[j], common); });
    }

    if (may_be_direct && last && plan.writes_directly) {
      auto* y = reinterpret_cast<Complex*>(buffers.y.data());
      const uint32_t first = block.origin(plan.out, line) + item * plan.out.step,
                     apart = stage.deal.count * plan.out.step;
      unrolled<Radix>([&](uint32_t j) { y[first + j * apart] = points[j] * plan.out.scale; });
    } else {
      unrolled<Radix>([&](uint32_t j) { tile.set(at + j * stage.leg, points[j]); });
    }
  });
}

void run_pass(const Plan& plan, const Block& block, const Buffers& buffers, const auto& tile) {
  const Side &in = plan.in, &out = plan.out;
  if (!plan.reads_directly)
    tile.for_each(
        plan.reading,
        [&](uint32_t line, uint32_t k) {
          return Operands::fetch(in.edge, k, buffers.in_weights.data(), [&](uint32_t i) {
            return load(in, buffers.x.data(), block.origin(in, line) + i * in.step);
          });
        },
        [&](uint32_t line, uint32_t k, const Operands& operands) {
          const auto [part, offset] = plan.part.divide(k);
          tile.set(tile.start_of(line) + part * plan.pitch + offset, operands.combine(in.edge, k, in.scale));
        });
  for (uint32_t index = 0; index < plan.stage_count; ++index) {
    if (index != 0 || !plan.reads_directly) tile.meet();
    [&]<size_t... I>(std::index_sequence<I...>) {
      const uint32_t radix = plan.stages[index].radix.divisor;
      (void)((radix == radices[I] && (run_stage<radices[I]>(plan, index, block, buffers, tile), true)) || ...);
    }(std::make_index_sequence<radices.size()>{});
  }
  if (plan.writes_directly) return;
  tile.meet();
  tile.for_each(plan.writing, [&](uint32_t line, uint32_t k) {
    const Operands operands = Operands::fetch(out.edge, k, buffers.out_weights.data(), [&](uint32_t i) {
      return tile.get(tile.start_of(line) + position_of(plan, plan.stage_count, i));
    });
    store(out, buffers.y.data(), block.origin(out, line) + k * out.step, operands.combine(out.edge, k, {1, 1}));
  });
}

TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(threads)
    TREADLE_RESIDENT(3) void treadle_fft_by_groups(const Plan& plan, Buffers buffers) {
  if (target::has(Feature::cpu)) return;
  const Block block(plan);
  run_pass(plan, block, buffers, GroupTile(plan, block.held));
}

/// A pass on a CPU, where a side that is direct moves whole vectors, before the stages or after them.
template <uint32_t Lanes>
void run_in_lanes(const Plan& plan, const Buffers& buffers) {
  const Block block(plan);
  const uint32_t first = subgroup::id() * Lanes;
  if (first >= block.held) return;
  const uint32_t held = std::min(block.held - first, Lanes);
  const Side &in = plan.in, &out = plan.out;
  LaneTile::Memory memory;
  const LaneTile tile(memory, block.held);
  if (plan.reads_directly) {
    const bool weighs = in.edge.kind == Edge::Kind::weigh;
    const uint32_t count = weighs ? in.edge.size : plan.length, part = plan.part.divisor, gap = plan.pitch - part;
    uint32_t at = 0, left = part;
    const auto append = [&](Complex point) {
      tile.set(at++, point);
      if (--left == 0) at += gap, left = part;
    };
    const LaneLines<Lanes, const float> lines{in, buffers.x.data() + size_t{2} * block.origin(in, first), held};
    lines.read(count, [&](uint32_t k, Complex point) {
      append(weighs ? times(point * in.scale, buffers.in_weights[k]) : point * in.scale);
    });
    for (uint32_t k = count; k < plan.length; ++k) append({});
  }
  run_pass(plan, block, buffers, tile);
  if (!plan.writes_directly) return;

  // What `position_of` gives for each point, with no division.
  TREADLE_SHARED uint32_t positions[lane_points + Lanes];
  subgroup::barrier();
  positions[0] = 0;
  for (const Stage& stage : std::span(plan.stages).first(plan.stage_count))
    for (size_t digit = 1, done = stage.done.divisor; digit < stage.radix.divisor; ++digit)
      for (size_t i = 0; i < done; i += Lanes) {
        subgroup::barrier();
        positions[digit * done + i + subgroup::lane()] = positions[i + subgroup::lane()] + digit * stage.leg;
      }
  subgroup::barrier();
  const LaneLines<Lanes, float> lines{out, buffers.y.data() + size_t{2} * block.origin(out, first), held};
  const auto point = [&](uint32_t i) { return tile.get(positions[i]); };
  lines.write(out.count, [&](uint32_t k) {
    if (out.edge.kind == Edge::Kind::none) return point(k) * out.scale;
    return Operands::fetch(out.edge, k, buffers.out_weights.data(), point).combine(out.edge, k, {1, 1}) * out.scale;
  });
}

TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(lanes) void treadle_fft_by_lanes(const Plan& plan, Buffers buffers) {
  target::require(Feature::cpu);
  if (target::has(Feature::avx512)) return run_in_lanes<16>(plan, buffers);
  target::has(Feature::avx2) ? run_in_lanes<8>(plan, buffers) : run_in_lanes<4>(plan, buffers);
}

/// Takes lines through the edge of `in` with no transform, a thread to each point of `out`. Lines are `inner` apart.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_fft_edge(const Side& in, const Side& out, Divider inner, Divider count,
                                                       Buffers buffers) {
  const auto [rest, column] = inner.divide(thread_id().x);
  const auto [outer, k] = count.divide(rest);
  const Operands operands = Operands::fetch(in.edge, k, buffers.in_weights.data(), [&](uint32_t i) {
    return load(in, buffers.x.data(), (outer * in.count + i) * inner.divisor + column);
  });
  store(out, buffers.y.data(), thread_id().x, operands.combine(in.edge, k, in.scale));
}

/// The same on a CPU for an edge that weighs adjacent complex points: a thread to each part (x) of each line (y).
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(512) void treadle_fft_weigh(const Side& in, const Side& out,
                                                                           Buffers buffers) {
  target::require(Feature::cpu);
  const size_t at = thread_id().x, line = thread_id().y;
  const bool real = subgroup::lane() % 2 == 0;
  float part = 0, weight = 0;
  if (thread_id().x < 2 * in.edge.size) {
    part = buffers.x[2 * line * in.count + at] * (real ? +in.scale.x : +in.scale.y);
    weight = reinterpret_cast<const float*>(buffers.in_weights.data())[at];
  }
  const float other_part = subgroup::shuffle_xor(part, 1), other_weight = subgroup::shuffle_xor(weight, 1);
  const float result = real ? (part * weight - other_part * other_weight) * out.scale.x
                            : (part * other_weight + other_part * weight) * out.scale.y;
  if (thread_id().x < 2 * out.count) buffers.y[2 * line * out.count + at] = result;
}

/// Writes `exp(-pi i j^2 / n)` for `|j| < n`, wrapped round a longer line with zeros between, and after that line its
/// conjugate. `roots` are of order `2 n`.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_fft_chirp(Roots roots, std::span<Complex> chirps) {
  const uint32_t length = chirps.size() / 2, at = thread_id().x, j = std::min(at, length - at);
  const Complex chirp = 2 * j < roots.order ? roots(uint64_t{j} * j % roots.order) : Complex{};
  chirps[at] = chirp, chirps[length + at] = conjugate(chirp);
}

}  // namespace treadle::ops::fft
