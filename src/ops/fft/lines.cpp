#include "ops/fft/lines.hpp"

#include "fourier.treadle.hpp"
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
  if (call.deterministic()) return most;
  // A few long lines are cut into many short ones: a CPU's lanes take a line each, and on a GPU a second launch takes
  // less time than a thread's second butterfly in each stage.
  const uint64_t lines = uint64_t{outer} * inner;
  if (!device.features.has(Feature::cpu) && lines <= device.limits.compute_units / 4)
    most = std::min(most, threads * largest_radix);
  if (device.features.has(Feature::cpu) && lines < lanes / 4)
    most = std::min(most, std::max(length / 2, lanes * lanes));
  return most;
}

/// Takes lines through the edge of `from`, with no transform.
void Lines::cross_edge(const End& from, const End& to) const {
  if (call.device().features.has(Feature::cpu) && from.side.edge.kind != Edge::Kind::mirror)
    return call.commands().launch(::kernels::treadle::ops::fft::treadle_fft_untangle, {2 * to.side.count, outer},
                                  from.side, to.side, from.data.elements().as<float>(), to.data.elements().as<float>());
  call.commands().launch(::kernels::treadle::ops::fft::treadle_fft_edge, uint64_t{outer} * to.side.count * inner,
                         from.side, to.side, Divider::by(inner), Divider::by(to.side.count),
                         from.data.elements().as<float>(), to.data.elements().as<float>());
}

/// Stockham's scheme: a pass of `n` points reads `n` x `rest` x `done` and writes `rest` x `n` x `done`, after which
/// `done` is `n` times as large. The last leaves the points in order.
void Lines::run_passes(std::span<const uint32_t> lengths, uint32_t length, End from, const End& to) const {
  uint32_t rest = length, done = 1;
  for (uint32_t n : lengths) {
    rest /= n;
    const End next = rest == 1 ? to : scratch(length);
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
  // A prime costs each point about as many products. A convolution that takes one pass costs as much as this many.
  constexpr uint32_t one_pass_products = 110;
  for (uint32_t prime : primes) products += prime > 7 ? prime : 0;
  const bool cheap = products <= (2 * length <= longest_pass(2 * length) ? one_pass_products : largest_prime);
  const bool convolves = variant == "bluestein" || rest != 1 || !cheap || (length > 1 && primes.front() > most);
  const std::vector<uint32_t> lengths = convolves ? std::vector<uint32_t>() : pass_lengths(primes, most);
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
