#include "ops/fft/lines.hpp"

#include <bit>

#include "fourier.treadle.hpp"
#include "ops/fft/passes.hpp"

namespace treadle::ops::fft {
namespace {

namespace kernels = ::kernels::treadle::ops::fft;

kernels::Buffers buffers_of(const End& from, const End& to) {
  return {from.data.elements().as<float>(), to.data.elements().as<float>(), from.weights.elements().as<Complex>(),
          to.weights.elements().as<Complex>()};
}

/// Whether the end is just the `length` complex points of each line.
bool is_plain(const End& end, uint32_t length) {
  return end.side.edge.kind == Edge::Kind::none && !end.side.real && end.side.count == length;
}

End weighed(End end, const Tensor& weights, uint32_t size) {
  end.side.edge = {.kind = Edge::Kind::weigh, .size = size};
  end.weights = weights;
  return end;
}

}  // namespace

End Lines::scratch(uint32_t count) const {
  call.limit("points in a step of the transform", uint64_t{outer} * count * inner, UINT32_MAX);
  return {call.scratch(DType::f32, {outer, count, inner, 2}), {.count = count}};
}

/// Takes lines through the edge of `from`, with no transform.
void Lines::cross_edge(const End& from, const End& to) const {
  if (call.device().features.has(Feature::cpu) && from.side.edge.kind == Edge::Kind::weigh && inner == 1 &&
      !from.side.real && !to.side.real)
    return call.commands().launch(kernels::treadle_fft_weigh, {2 * to.side.count, outer}, from.side, to.side,
                                  buffers_of(from, to));
  call.commands().launch(kernels::treadle_fft_edge, uint64_t{outer} * to.side.count * inner, from.side, to.side,
                         Divider::by(inner), Divider::by(to.side.count), buffers_of(from, to));
}

/// Stockham's scheme: a pass of `n` points reads `n` x `rest` x `width` and writes `rest` x `n` x `width`, after which
/// `width` is `n` times as large. The last leaves the points in order.
void Lines::run_passes(const std::vector<uint32_t>& lengths, uint32_t length, End from, const End& to) const {
  const bool cpu = call.device().features.has(Feature::cpu), alone = lengths.size() == 1;
  uint32_t rest = length, width = inner;
  for (uint32_t n : lengths) {
    rest /= n;
    const End next = rest == 1 ? to : scratch(length);
    Side in = from.side, out = next.side;
    in.strides = {1, width, in.count * inner}, in.step = rest * width;
    out.strides = {1, n * width, out.count * inner}, out.step = width;
    if (!alone) in.count = out.count = n;
    const Pass pass = plan_pass(call.device(), n, {width, rest, outer}, in, out, rest == 1 ? 1 : n * rest);
    call.commands().dispatch(cpu ? kernels::treadle_fft_by_lanes : kernels::treadle_fft_by_groups,
                             Grid(pass.groups).with_shared(pass.shared_bytes), pass.plan, buffers_of(from, next));
    from = next;
    width *= n;
  }
}

/// Bluestein's scheme: between two products with a chirp, a transform is a convolution with its conjugate, which
/// transforms of any longer length can do.
void Lines::convolve(uint32_t length, End from, End to) const {
  // One odd factor keeps the padding under a third.
  uint32_t padded = UINT32_MAX;
  for (uint32_t odd : {1, 3, 5}) padded = std::min<uint32_t>(padded, odd * std::bit_ceil(parts(2 * length - 1, odd)));
  const Tensor chirps = call.scratch(DType::f32, {2, padded, 2}), chirp = chirps.select(0, 0),
               mirrored = chirps.select(0, 1);
  call.commands().launch(kernels::treadle_fft_chirp, padded, Roots::of(2 * length), chirps.elements().as<Complex>());
  const Lines single{call, {}, 1, 1};
  End spectrum = single.scratch(padded), product = scratch(padded);
  spectrum.side.scale = splat<2>(1.F / static_cast<float>(padded));
  single.transform(padded, {mirrored, {.count = padded}}, spectrum);

  const Lines all{call, {}, outer, inner};
  all.transform(padded, weighed(std::move(from), chirp, length), weighed(product, spectrum.data, padded));
  product.side.scale = conjugate(product.side.scale);
  to.side.scale = conjugate(to.side.scale);
  all.transform(padded, product, weighed(std::move(to), mirrored, length));
}

void Lines::transform(uint32_t length, End from, const End& to) const {
  const DeviceInfo& device = call.device();
  uint32_t most = longest_line(device, inner > 1 || length > longest_line(device, false));
  // A CPU's lanes take a line each, so it cuts a few long lines into many short ones.
  if (device.features.has(Feature::cpu) && !call.deterministic() && uint64_t{outer} * inner < lanes / 4)
    most = std::min(most, std::max(length / 2, lanes * lanes));
  if (variant == "passes") most = std::min(most, std::max(length / 2, radices.front()));
  const std::vector<uint32_t> lengths = variant == "bluestein" ? std::vector<uint32_t>() : pass_lengths(length, most);
  if (lengths.size() == 1) return run_passes(lengths, length, std::move(from), to);

  // Only a lone pass sees whole lines, and so takes them through edges itself.
  if (!is_plain(from, length)) {
    const End given = std::exchange(from, scratch(length));
    cross_edge(given, from);
  }
  const End plain = is_plain(to, length) ? to : scratch(length);
  lengths.empty() ? convolve(length, std::move(from), plain) : run_passes(lengths, length, std::move(from), plain);
  if (!is_plain(to, length)) cross_edge({plain.data, {.count = length, .edge = to.side.edge}, to.weights}, to);
}

}  // namespace treadle::ops::fft
