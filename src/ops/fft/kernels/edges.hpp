// A transform's dealings with buffers: real and complex elements, and what an `Edge` does to them.
#pragma once

#include <treadle/kernel/cuda/overlap.hpp>
#include <treadle/ops/vectors.hpp>

#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

/// Comes just before a pass's first loads, so that all that leads up to them overlaps the kernel before. Every write
/// follows from such a load.
inline void wait_for_input() { overlap::wait_for_earlier_kernel(); }

inline Complex load(const float* data, uint32_t index) { return reinterpret_cast<const Complex*>(data)[index]; }

/// Ends a branch for real elements. Merged with that for complex ones, it would cut each of their accesses in two.
inline void end_real_branch() {
  if (target::has(Feature::cuda)) native::emit<"">();
}

/// Loads `N` elements at once, number `j` from `index(j)`, and conjugates them if the side says so.
template <size_t N>
std::array<Complex, N> load_all(const Side& side, const float* data, auto index) {
  std::array<Complex, N> points;
  if (side.real) {
    unrolled<N>([&](uint32_t j) { points[j] = {data[index(j)], 0}; });
    end_real_branch();
  } else {
    unrolled<N>([&](uint32_t j) { points[j] = load(data, index(j)); });
  }
  if (side.scale.y < 0) unrolled<N>([&](uint32_t j) { points[j] = conjugate(points[j]); });
  return points;
}

inline void store(const Side& side, float* data, uint32_t index, Complex value) {
  value *= side.scale;
  if (!side.real) return store_vector(data + size_t{index} * 2, value);
  data[index] = value.x;
  end_real_branch();
}

/// Points `k` and `size - k` past an edge that splits or joins, from those two before it.
inline std::array<Complex, 2> untangle(const Edge& edge, uint32_t k, Complex own, Complex opposite) {
  const Complex even = own + conjugate(opposite), odd = times_minus_i(times(own - conjugate(opposite), edge.roots(k)));
  return {even + odd, conjugate(even - odd)};
}

/// What one point past an edge is made from. Fetching and combining are apart so that several fetches can overlap.
struct Operands {
  Complex first, second;

  /// For point `k`, where `point(i)` reads the line before the edge.
  static Operands fetch(const Edge& edge, uint32_t k, auto point) {
    using enum Edge::Kind;
    const uint32_t opposite = edge.size - k;
    // Before a split, point `size` is the first again.
    const auto wrapped = [&](uint32_t i) { return point(edge.kind == split && i == edge.size ? 0 : i); };
    if (edge.kind == mirror) return {point(std::min(k, opposite)), {}};
    return {wrapped(k), wrapped(opposite)};
  }

  /// Point `k`, with the line multiplied by `scale` first.
  Complex combine(const Edge& edge, uint32_t k, Complex scale) const {
    using enum Edge::Kind;
    Complex a = first * scale, b = second * scale;
    // A real signal's spectrum starts, and for an even length ends, with a real number.
    if (edge.kind != split && k == 0) a.y = b.y = 0;
    if (edge.kind == mirror) return 2 * k <= edge.size ? a : conjugate(a);
    return untangle(edge, k, a, b)[0];
  }
};

}  // namespace treadle::ops::fft
