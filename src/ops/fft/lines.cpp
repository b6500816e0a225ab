#include "ops/fft/lines.hpp"

#include "fourier.treadle.hpp"
#include "ops/common/knob.hpp"
#include "ops/fft/bluestein.hpp"
#include "ops/fft/passes.hpp"

namespace treadle::ops::fft {

End Lines::scratch(uint32_t count) const {
  call.limit("points in a step of the transform", uint64_t{outer} * count * inner, UINT32_MAX);
  return {call.scratch(DType::f32, {outer, count, inner, 2}), {.count = count}};
}

uint32_t Lines::longest_pass(uint32_t length) const {
  const DeviceInfo& device = call.device();
  uint32_t most = longest_line(device, inner > 1 || length > longest_line(device, false));
  // A CPU's lanes take a line each, so it cuts a few long lines into many short ones.
  if (device.features.has(Feature::cpu) && !call.deterministic() && uint64_t{outer} * inner < lanes / 4)
    most = std::min(most, std::max(length / 2, lanes * lanes));
  return most;
}

/// Takes lines through the edge of `from`, with no transform.
void Lines::cross_edge(const End& from, const End& to) const {
  call.commands().launch(::kernels::treadle::ops::fft::treadle_fft_edge, uint64_t{outer} * to.side.count * inner,
                         from.side, to.side, Divider::by(inner), Divider::by(to.side.count),
                         from.data.elements().as<float>(), to.data.elements().as<float>());
}

/// Stockham's scheme: a pass of `n` points reads `n` x `rest` x `done` and writes `rest` x `n` x `done`, after which
/// `done` is `n` times as large. The last leaves the points in order.
void Lines::run_passes(std::span<const uint32_t> lengths, uint32_t length, End from, const End& to, const End& work) const {
  if (const uint32_t chunk = knob("FB", 0); chunk != 0 && !work.data && lengths.size() == 2) {
    const End shared = Lines{call, tables, variant, chunk, inner}.scratch(length);
    for (uint32_t first = 0; first < outer; first += chunk) {
      const uint32_t count = std::min(chunk, outer - first);
      const auto part = [&](const End& end) { return End{end.data.reshaped({outer, -1}).slice(0, first, count), end.side}; };
      Lines{call, tables, variant, count, inner}.run_passes(lengths, length, part(from), part(to), shared);
    }
    return;
  }
  uint32_t rest = length, done = 1;
  for (uint32_t n : lengths) {
    rest /= n;
    const End next = rest == 1 ? to : work.data ? work : scratch(length);
    const uint32_t width = done * inner;
    PassShape shape{n, {width, rest, outer}, from.side, next.side, n * rest};
    shape.in.strides = {1, width, from.side.count * inner}, shape.in.step = rest * width;
    shape.out.strides = {1, n * width, next.side.count * inner}, shape.out.step = width;
    if (rest != 1) {
      shape.in.count = shape.out.count = n * rest;
    } else {
      // Each line now holds every `done`th point of a result, which may be cut short.
      shape.extents = {inner, done, outer};
      shape.in.strides[1] = shape.out.strides[1] = inner;
      shape.twist = 1;
    }
    const Pass pass = plan_pass(call.device(), shape);
    call.commands().dispatch(::kernels::treadle_fft_pass[call.device().features.has(Feature::cpu)], pass.grid,
                             pass.plan, from.data.elements().as<float>(), next.data.elements().as<float>());
    from = next;
    done *= n;
  }
}

void Lines::transform(uint32_t length, End from, const End& to) const {
  uint32_t most = longest_pass(length), rest = length, products = 0;
  if (variant == "passes") most = std::min(most, std::max(length / 2, largest_radix));
  const std::vector<uint32_t> primes = take_primes(rest);
  // A prime costs each point about as many products. A convolution costs 160 if it takes one pass.
  for (uint32_t prime : primes) products += prime > 7 ? prime : 0;
  const bool cheap = products <= (2 * length <= longest_pass(2 * length) ? knob("FC", 160) : knob("FD", largest_prime));
  const bool convolves = variant == "bluestein" || rest != 1 || !cheap || (length > 1 && primes.front() > most);
  std::vector<uint32_t> lengths = convolves ? std::vector<uint32_t>() : pass_lengths(primes, most);
  if (knob("FX", 0)) lengths = {knob("FX", 0), length / knob("FX", 0)};
  if (lengths.size() == 1) return run_passes(lengths, length, std::move(from), to);

  // Only a lone pass sees whole lines, and so takes them through edges itself.
  if (from.side.edge.kind != Edge::Kind::none) {
    const End given = std::exchange(from, scratch(length));
    cross_edge(given, from);
  }
  const bool crosses = to.side.edge.kind != Edge::Kind::none;
  const End plain = crosses ? scratch(length) : to;
  convolves ? convolve(*this, from, plain) : run_passes(lengths, length, std::move(from), plain);
  if (crosses) cross_edge({plain.data, {.count = length, .edge = to.side.edge}}, to);
}

}  // namespace treadle::ops::fft
