#include "ops/fft/bluestein.hpp"

#include <bit>

#include "fourier_chirps.treadle.hpp"
#include "ops/fft/passes.hpp"

namespace treadle::ops::fft {
namespace {

/// The shortest convolution that has at least `points`. One odd factor keeps the padding under a half, or a third.
uint32_t padded_length(const DeviceInfo& device, uint32_t points) {
  const uint32_t allowed = radices_for(true, device.features.has(Feature::cuda));
  uint32_t padded = UINT32_MAX;
  for (uint32_t radix = 2; radix <= largest_radix; ++radix)
    if ((allowed >> radix & 1) != 0)
      padded = std::min<uint32_t>(padded, radix * std::bit_ceil(std::max<uint64_t>(parts(points, radix), 4)));
  return padded;
}

/// The lengths of the passes on the way forward. The last goes both ways, so it is short while the others have room.
std::vector<uint32_t> convolution_lengths(const Lines& lines, uint32_t padded) {
  // Sixteen lines of 256 points give each thread 16, and 160 is the shortest line that each odd factor makes in two
  // stages.
  constexpr uint32_t longest_cut = 256, shortest_middle = 160;
  const uint32_t most = longest_line(lines.call.device(), lines.inner > 1);
  std::vector<uint32_t> lengths;
  for (uint32_t limit = lines.longest_pass(padded); padded > limit; limit = most) {
    lengths.push_back(std::clamp(std::bit_floor(padded / shortest_middle), 4U, longest_cut));
    padded /= lengths.back();
  }
  lengths.push_back(padded);
  return lengths;
}

/// Passes that work in place. Each but the last cuts its lines into shorter ones, which the next takes.
struct ConvolutionPasses {
  const Lines& lines;
  std::span<const uint32_t> lengths;
  uint32_t padded;
  Chirps chirps;

  void record(size_t level, Convolution what, const End& from, const End& to) const {
    const uint32_t n = lengths[level], inner = lines.inner;
    const uint32_t rows = std::ranges::fold_left(lengths.first(level), 1U, std::multiplies{}), rest = padded / rows / n;
    PassShape shape{n, {inner, rest, lines.outer * rows}, from.side, to.side, n * rest, true};
    for (Side* side : {&shape.in, &shape.out}) {
      side->step = rest * inner;
      side->strides = {1, inner, side->count / rows * inner};
      if (rest == 1) side->strides = {1, n * inner, side->count * inner};
    }
    // The shortest lines are not twisted, and each has a row of the spectrum.
    if (rest == 1) shape.extents = {inner, rows, lines.outer}, shape.twist = 1;
    const Call& call = lines.call;
    const Pass pass = plan_pass(call.device(), shape);
    call.commands().dispatch(::kernels::treadle_fft_convolve[call.device().features.has(Feature::cpu)], pass.grid,
                             pass.plan, what, from.data.elements().as<float>(), to.data.elements().as<float>(),
                             chirps.chirp.elements().as<Complex>(), chirps.spectrum.elements().as<Complex>());
  }
};

}  // namespace

void convolve(const Lines& lines, const End& from, const End& to) {
  const uint32_t length = from.side.count, results = to.side.count,
                 padded = padded_length(lines.call.device(), length + results - 1);
  const std::vector<uint32_t> lengths = convolution_lengths(lines, padded);
  const auto make_chirps = [&](const Call& call) {
    const auto complex = [&](uint32_t count) { return call.fresh(DType::f32, {count, 2}); };
    const Chirps made{complex(length), complex(padded)};
    call.commands().launch(::kernels::treadle::ops::fft::treadle_fft_chirp, padded, Roots::of(2 * length), results,
                           made.chirp.elements().as<Complex>(), made.spectrum.elements().as<Complex>());
    const Lines single{call, lines.tables, {}, 1, 1};
    const End filter{made.spectrum, {.count = padded}};
    for (size_t level = 0; level < lengths.size(); ++level)
      ConvolutionPasses{single, lengths, padded}.record(level, {.forward = true}, filter, filter);
    return made;
  };
  std::vector<uint32_t> key{length, results};
  key.append_range(lengths);
  const ConvolutionPasses passes{lines, lengths, padded, lines.tables.chirps(key, make_chirps)};

  const size_t middle = lengths.size() - 1;
  const End work = middle == 0 ? End{} : lines.scratch(padded);
  for (size_t turn = 0; turn <= 2 * middle; ++turn) {
    const size_t level = std::min(turn, 2 * middle - turn);
    passes.record(level, {.forward = turn <= middle, .backward = turn >= middle, .outermost = level == 0},
                  turn == 0 ? from : work, turn == 2 * middle ? to : work);
  }
}

}  // namespace treadle::ops::fft
