// Short transforms in a thread's registers.
#pragma once

#include <numeric>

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

/// The transform of `N` points.
template <size_t N>
Points<N> butterfly(const Points<N>& x) {
  Points<N> y;
  if constexpr (N == 2) {
    y = {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (N % 2 == 0 || N == 9) {
    constexpr uint32_t rows = N == 9 ? 3 : N % 4 == 0 && N > 4 ? 4 : 2, columns = N / rows;
    // By Good and Thomas's numbering, factors with no common divisor need no twiddles.
    constexpr bool coprime = std::gcd(rows, columns) == 1;
    std::array<Points<columns>, rows> middle;
    unrolled<columns>([&](uint32_t column) {
      Points<rows> part;
      unrolled<rows>([&](uint32_t row) { part[row] = x[(row * columns + column * (coprime ? rows : 1)) % N]; });
      part = butterfly(part);
      unrolled<rows>([&](uint32_t row) {
        const uint32_t k = coprime ? 0 : row * column;
        middle[row][column] = k == 0       ? part[row]
                              : 4 * k == N ? times_minus_i(part[row])
                                           : times(part[row], root_table<N>[k]);
      });
    });
    unrolled<rows>([&](uint32_t row) { middle[row] = butterfly(middle[row]); });
    unrolled<N>([&](uint32_t k) { y[k] = middle[k % rows][coprime ? k % columns : k / rows]; });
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

/// Multiplies point `j` by `roots(j * step)`. No factor is more than seven powers of computed roots.
template <size_t N>
void twiddle(Points<N>& points, const Roots& roots, uint32_t step) {
  const auto powers = [](Complex root) {
    const Complex square = times(root, root);
    return Points<4>{Complex{1, 0}, root, square, times(square, root)};
  };
  const Points<4> low = powers(roots(step)), high = powers(N > 8 ? roots(4 * step) : times(low[2], low[2]));
  unrolled<N>([&](uint32_t j) {
    if (j != 0)
      points[j] = times(points[j], j < 4 ? low[j] : j % 4 == 0 ? high[j / 4] : times(high[j / 4], low[j % 4]));
  });
}

}  // namespace treadle::ops::fft
