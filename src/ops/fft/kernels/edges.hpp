// A transform's dealings with buffers: real and complex elements, and what an `Edge` does to them.
#pragma once

#include <treadle/ops/vectors.hpp>

#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

inline Complex load(const Side& side, const float* data, uint32_t index) {
  return side.real ? Complex{data[index], 0} : load_vector<2>(data + size_t{index} * 2);
}

/// Loads `N` elements at once, number `j` from `index(j)`, and conjugates them if the side says so.
template <size_t N>
std::array<Complex, N> load_all(const Side& side, const float* data, auto index) {
  std::array<Complex, N> points;
  if (side.real)
    unrolled<N>([&](uint32_t j) { points[j] = {data[index(j)], 0}; });
  else
    unrolled<N>([&](uint32_t j) { points[j] = reinterpret_cast<const Complex*>(data)[index(j)]; });
  if (side.scale.y < 0) unrolled<N>([&](uint32_t j) { points[j] = conjugate(points[j]); });
  return points;
}

inline void store(const Side& side, float* data, uint32_t index, Complex value) {
  value *= side.scale;
  if (side.real)
    data[index] = value.x;
  else
    store_vector(data + size_t{index} * 2, value);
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
    uint32_t first = k;
    if (edge.kind == mirror) first = std::min(k, opposite);
    if (edge.kind == split) first = opposite == 0 ? 0 : k;
    Operands operands{point(first), {}};
    if (edge.kind == split || edge.kind == join) operands.second = point(edge.kind == split && k == 0 ? 0 : opposite);
    return operands;
  }

  /// Point `k`, with the line multiplied by `scale` first.
  Complex combine(const Edge& edge, uint32_t k, Complex scale) const {
    using enum Edge::Kind;
    Complex a = first * scale, b = second * scale;
    if (edge.kind == none) return a;
    // A real signal's spectrum starts, and for an even length ends, with a real number.
    if (edge.kind != split && k == 0) a.y = b.y = 0;
    if (edge.kind == mirror) return 2 * k <= edge.size ? a : conjugate(a);
    return untangle(edge, k, a, b)[0];
  }
};

}  // namespace treadle::ops::fft
