// What the user kernels need wherever they are compiled, and their list.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <span>

/// A position and a mass.
struct alignas(16) Body {
  float x, y, z, mass;
};

/// The kernels of independent.hpp.
#define BENCH_INDEPENDENT_KERNELS(X) \
  X(saxpy) X(stencil) X(blur) X(n_body) X(black_scholes) X(spmv) X(mandelbrot) X(naive_matmul)

/// Those of further.hpp whose threads each do one element.
#define BENCH_FURTHER_KERNELS(X) X(naive_histogram) X(naive_transpose) X(matvec) X(grayscale) X(box_filter)

/// All of the kernels.
#define BENCH_KERNELS(X)       \
  BENCH_INDEPENDENT_KERNELS(X) \
  BENCH_FURTHER_KERNELS(X) X(grid_stride) X(histogram) X(tiled_matmul) X(reduction) X(transpose)
