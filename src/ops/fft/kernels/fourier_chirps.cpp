// The kernels of Bluestein's convolution. The way back is the way forward transposed, on conjugates: the same stages
// in the other order, each turning its points before their butterfly. So nothing is reordered in between.
#include <functional>

#include "ops/fft/kernels/edges.hpp"
#include "ops/fft/kernels/lane_lines.hpp"
#include "ops/fft/kernels/stages.hpp"

namespace treadle::ops::fft {

/// A pass's buffers.
struct Convolved {
  std::span<const float> x;
  std::span<float> y;
  std::span<const Complex> chirp, spectrum;
};

/// The first stage's points of the signal times the chirp. The signal takes under 70% of the convolution's length.
template <uint32_t Radix>
Points<Radix> read_signal(const Side& in, const Convolved& buffers, const Legs& in_buffer, const Legs& in_signal) {
  constexpr uint32_t legs = (7 * Radix + 9) / 10;
  // Past the signal's end any element will do, and takes no branch.
  const uint32_t last = buffers.x.size() / (in.real ? 1 : 2) - 1;
  Points<legs> chirp;
  wait_for_input();
  unrolled<legs>([&](uint32_t j) { chirp[j] = buffers.chirp[std::min(in_signal(j), in.count - 1)]; });
  const Points<legs> read =
      load_all<legs>(in, buffers.x.data(), [&](uint32_t j) { return std::min(in_buffer(j), last); });
  Points<Radix> points{};
  unrolled<legs>([&](uint32_t j) {
    const Complex product = times(read[j], chirp[j]);
    const bool exists = in_signal(j) < in.count;
    points[j] = {exists ? product.x : 0, exists ? product.y : 0};
  });
  return points;
}

/// Writes its results times the chirp, which take at most half of that length.
template <size_t Radix>
void write_results(const Side& out, const Convolved& buffers, const Legs& in_buffer, const Legs& in_signal,
                   Points<Radix> points) {
  unrolled<Radix / 2>([&](uint32_t j) {
    points[j] = times(conjugate(points[j]), buffers.chirp[std::min(in_signal(j), out.count - 1)]);
  });
  const auto put = [&](auto* y, auto element) {
    unrolled<Radix / 2>([&](uint32_t j) {
      if (in_signal(j) < out.count) y[in_buffer(j)] = element(points[j] * out.scale);
    });
  };
  if (out.real) return put(buffers.y.data(), [](Complex result) { return result.x; });
  put(reinterpret_cast<Complex*>(buffers.y.data()), std::identity{});
}

template <uint32_t Radix>
void run_stage(const Plan& plan, const Convolution& what, uint32_t index, bool back, const Block& block,
               const Convolved& buffers, const auto& tile) {
  const bool first = index == 0, last = index + 1 == plan.stage_count;
  tile.for_each(plan.stages[index].deal, [&](uint32_t line, uint32_t item) {
    const Site site(plan, index, block, tile, line, item);
    const auto in_signal = [&] { return site.in_line(block.cut(line), plan.cuts); };
    Points<Radix> points;
    if (!back && first && what.outermost) {
      points = read_signal<Radix>(plan.in, buffers, site.in_buffer(plan.in), in_signal());
    } else if (back ? last && !what.forward : first) {
      const Legs at = site.in_buffer(plan.in);
      wait_for_input();
      unrolled<Radix>([&](uint32_t j) { points[j] = load(buffers.x.data(), at(j)); });
    } else {
      points = site.get<Radix>(tile);
    }

    if (back) site.turn(points);
    points = butterfly(points);
    if (!back) site.turn(points);
    // The turning point, whose stage is never the first, goes both ways at once.
    if (last && what.forward && what.backward) {
      unrolled<Radix>([&, at = site.in_line(block.cut(line) * plan.length, 1)](uint32_t j) {
        points[j] = conjugate(times(points[j], buffers.spectrum[at(j)]));
      });
      points = butterfly(points);
    }

    if (back && first && what.outermost) {
      write_results(plan.out, buffers, site.in_buffer(plan.out), in_signal(), points);
    } else if (back ? first : last && !what.backward) {
      auto* y = reinterpret_cast<Complex*>(buffers.y.data());
      unrolled<Radix>([&, at = site.in_buffer(plan.out)](uint32_t j) { y[at(j)] = points[j]; });
    } else {
      site.set(tile, points);
    }
  });
}

/// The same on the CPU, where only the tile is at hand in a stage. Buffers are read and written a vector at a time.
inline void convolve_in_lanes(const Plan& plan, const Convolution& what, const Block& block, const Convolved& buffers,
                              const LaneTile& tile) {
  const auto run_stages = [&](bool back) {
    for (uint32_t turn = 0; turn < plan.stage_count; ++turn) {
      const uint32_t index = back ? plan.stage_count - 1 - turn : turn;
      with_radix<true>(plan.stages[index].radix, [&]<uint32_t Radix>() {
        tile.for_each(plan.stages[index].deal, [&](uint32_t line, uint32_t item) {
          const Site site(plan, index, block, tile, line, item);
          Points<Radix> points = site.get<Radix>(tile);
          if (back) site.turn(points);
          points = butterfly(points);
          if (!back) site.turn(points);
          site.set(tile, points);
        });
      });
    }
  };
  const auto lines_of = [&](std::span<const Complex> table, uint32_t apart, uint32_t step, uint32_t count) {
    const Side side{{plan.cut_axis[0] * apart, plan.cut_axis[1] * apart, plan.cut_axis[2] * apart}, step, count};
    return LaneLines(plan, block, tile, side, reinterpret_cast<const float*>(table.data()));
  };
  const auto apply_chirp = [&](uint32_t count, auto prepare) {
    if (what.outermost)
      lines_of(buffers.chirp, 1, plan.cuts, count).read([&](uint32_t k, Complex factor) {
        tile.set(tile.place_of(k), times(prepare(tile.get(tile.place_of(k))), factor));
      });
  };

  const LaneLines in(plan, block, tile, plan.in, buffers.x.data());
  in.read([&](uint32_t k, Complex point) { tile.set(what.forward ? tile.place_of(k) : tile.position_of(k), point); });
  if (what.forward) {
    for (uint32_t k = in.longest(); k < plan.length; ++k) tile.set(tile.place_of(k), {});
    apply_chirp(plan.in.count, std::identity{});
    run_stages(false);
  }
  if (what.forward && what.backward)
    lines_of(buffers.spectrum, plan.length, 1, plan.length * plan.cuts).read([&](uint32_t k, Complex factor) {
      const uint32_t at = tile.position_of(k);
      tile.set(at, conjugate(times(tile.get(at), factor)));
    });
  if (what.backward) {
    run_stages(true);
    apply_chirp(plan.out.count, [](Complex point) { return conjugate(point); });
  }
  LaneLines(plan, block, tile, plan.out, buffers.y.data()).write([&](uint32_t k) {
    return tile.get(what.backward ? tile.place_of(k) : tile.position_of(k));
  });
}

template <bool ByLanes>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(ByLanes ? lanes : threads)
    TREADLE_RESIDENT(resident_groups) void convolve(const Plan& plan, const Convolution& what, std::span<const float> x,
                                                    std::span<float> y, std::span<const Complex> chirp,
                                                    std::span<const Complex> spectrum) {
  const Convolved buffers{x, y, chirp, spectrum};
  with_tile<ByLanes>(plan, [&](const Block& block, const auto& tile) {
    if constexpr (ByLanes) return convolve_in_lanes(plan, what, block, buffers, tile);
    const uint32_t count = plan.stage_count, start = what.forward ? 0 : count, end = what.backward ? 2 * count : count;
    for (uint32_t turn = start; turn < end; ++turn) {
      if (turn == count && what.forward) continue;
      if (turn != start) tile.meet();
      const uint32_t index = std::min(turn, 2 * count - 1 - turn);
      with_radix<true>(plan.stages[index].radix, [&]<uint32_t Radix>() {
        run_stage<Radix>(plan, what, index, turn >= count, block, buffers, tile);
      });
    }
  });
}

/// Writes `exp(-pi i j^2 / n)` to `chirp`, where `roots` are of order `2 n`. `filter` gets its conjugate over its own
/// length, for `j` from `1 - n` up to `results`, wrapped round with zeros between.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_fft_chirp(Roots roots, uint32_t results, std::span<Complex> chirp,
                                                        std::span<Complex> filter) {
  const uint32_t length = filter.size(), at = thread_id().x;
  const auto value = [&](uint64_t j) { return j < chirp.size() ? roots(j * j % roots.order) : Complex{}; };
  if (at < chirp.size()) chirp[at] = value(at);
  filter[at] = conjugate(value(at < results ? at : length - at)) / static_cast<float>(length);
}

}  // namespace treadle::ops::fft

// Indexed by whether the device is the CPU.
TREADLE_INSTANTIATE(treadle_fft_convolve,
                    std::array{&treadle::ops::fft::convolve<false>, &treadle::ops::fft::convolve<true>});
