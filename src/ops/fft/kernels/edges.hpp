// A transform's dealings with buffers: real and complex elements, and what an `Edge` does to them.
#pragma once

#include <treadle/ops/vectors.hpp>

#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

inline Complex load(const Side& side, const float* data, uint32_t index) {
  return side.real ? Complex{data[index], 0} : load_vector<2>(data + size_t{index} * 2);
}

inline void store(const Side& side, float* data, uint32_t index, Complex value) {
  value *= side.scale;
  if (side.real)
    data[index] = value.x;
  else
    store_vector(data + size_t{index} * 2, value);
}

/// What one point past an edge is made from. Fetching and combining are apart so that several fetches can overlap.
struct Operands {
  Complex first, second;

  /// For point `k`, where `point(i)` reads the line before the edge.
  static Operands fetch(const Edge& edge, uint32_t k, const Complex* weights, auto point) {
    using enum Edge::Kind;
    const uint32_t opposite = edge.size - k;
    uint32_t first = k;
    if (edge.kind == mirror) first = std::min(k, opposite);
    if (edge.kind == split) first = opposite == 0 ? 0 : k;
    if (edge.kind == weigh) first = std::min(k, edge.size - 1);
    Operands operands{point(first), {}};
    if (edge.kind == split || edge.kind == join) operands.second = point(edge.kind == split && k == 0 ? 0 : opposite);
    if (edge.kind == weigh) operands.second = weights[first];
    return operands;
  }

  /// Point `k`, with the line multiplied by `scale` first.
  Complex combine(const Edge& edge, uint32_t k, Complex scale) const {
    using enum Edge::Kind;
    Complex a = first * scale, b = conjugate(second * scale);
    if (edge.kind == none) return a;
    if (edge.kind == weigh) return k < edge.size ? times(a, second) : Complex{};
    // A real signal's spectrum starts, and for an even length ends, with a real number.
    if (edge.kind != split && k == 0) a.y = b.y = 0;
    if (edge.kind == mirror) return 2 * k <= edge.size ? a : conjugate(a);
    return a + b + times_minus_i(times(a - b, edge.roots(k)));
  }
};

}  // namespace treadle::ops::fft
