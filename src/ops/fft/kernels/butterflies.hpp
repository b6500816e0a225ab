// Short transforms in a thread's registers.
#pragma once

#include <treadle/ops/vectors.hpp>

#include "ops/fft/kernels/plan.hpp"

namespace treadle::ops::fft {

template <size_t N>
using Points = std::array<Complex, N>;

template <size_t N>
inline constexpr Points<N> root_table = [] {
  Points<N> table{};
  for (uint32_t k = 0; k < N; ++k) table[k] = Roots::of(N)(k);
  return table;
}();

/// The transform of `N` points, where `N` is a power of two or an odd prime.
template <size_t N>
Points<N> butterfly(const Points<N>& x) {
  Points<N> y;
  if constexpr (N == 2) {
    y = {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (N % 2 == 0) {
    constexpr uint32_t rows = N == 4 ? 2 : 4, columns = N / rows;
    std::array<Points<columns>, rows> middle;
    unrolled<columns>([&](uint32_t column) {
      Points<rows> part;
      unrolled<rows>([&](uint32_t row) { part[row] = x[row * columns + column]; });
      part = butterfly(part);
      unrolled<rows>([&](uint32_t row) {
        const uint32_t k = row * column;
        middle[row][column] = k == 0       ? part[row]
                              : 4 * k == N ? times_minus_i(part[row])
                                           : times(part[row], root_table<N>[k]);
      });
    });
    unrolled<rows>([&](uint32_t row) {
      const Points<columns> part = butterfly(middle[row]);
      unrolled<columns>([&](uint32_t column) { y[column * rows + row] = part[column]; });
    });
  } else {
    // Opposite points share their cosines, and their sines but for the sign.
    y[0] = x[0];
    unrolled<N / 2>([&](uint32_t i) {
      const uint32_t k = i + 1;
      Complex even = x[0], odd{-0.F, -0.F};
      unrolled<N / 2>([&](uint32_t j) {
        const Complex root = root_table<N>[k * (j + 1) % N];
        even += (x[j + 1] + x[N - 1 - j]) * root.x;
        odd += (x[j + 1] - x[N - 1 - j]) * root.y;
      });
      y[0] += x[k] + x[N - k];
      y[k] = even - times_minus_i(odd), y[N - k] = even + times_minus_i(odd);
    });
  }
  return y;
}

/// Multiplies point `j` by `roots(j * step)`. No factor is more than four products from one of two computed roots.
template <size_t N>
void twiddle(Points<N>& points, const Roots& roots, uint32_t step) {
  const auto powers = [](Complex root) {
    const Complex square = times(root, root);
    return Points<4>{Complex{1, 0}, root, square, times(square, root)};
  };
  const Points<4> low = powers(roots(step)), high = powers(roots(4 * step));
  unrolled<N>([&](uint32_t j) {
    if (j != 0)
      points[j] = times(points[j], j < 4 ? low[j] : j % 4 == 0 ? high[j / 4] : times(high[j / 4], low[j % 4]));
  });
}

}  // namespace treadle::ops::fft
