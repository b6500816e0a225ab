// Kernels whose threads never meet, written as a user would. Treadle, nvcc and OpenMP all compile this text, each
// after defining the names of treadle/kernel.hpp that it uses.

TREADLE_KERNEL void saxpy(float a, std::span<const float> x, std::span<float> y) {
  auto i = thread_id().x;
  if (i < y.size()) y[i] = a * x[i] + y[i];
}

/// One step of heat diffusion, with the border held fixed.
TREADLE_KERNEL void stencil(std::span<const float> in, std::span<float> out, int width, int height) {
  int x = thread_id().x, y = thread_id().y;
  if (x >= width || y >= height) return;
  int i = y * width + x;
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
    out[i] = in[i];
  else
    out[i] = 0.2F * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

/// A 5 x 5 binomial filter that repeats the edge.
TREADLE_KERNEL void blur(std::span<const float> in, std::span<float> out, int width, int height) {
  int x = thread_id().x, y = thread_id().y;
  if (x >= width || y >= height) return;
  constexpr float weights[5] = {0.0625F, 0.25F, 0.375F, 0.25F, 0.0625F};
  float sum = 0;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      int row = std::clamp(y + dy, 0, height - 1), column = std::clamp(x + dx, 0, width - 1);
      sum += weights[dy + 2] * weights[dx + 2] * in[row * width + column];
    }
  }
  out[y * width + x] = sum;
}

/// The acceleration of each body by all the others.
TREADLE_KERNEL void n_body(std::span<const Body> bodies, std::span<Body> accelerations, int count, float softening) {
  int i = thread_id().x;
  if (i >= count) return;
  Body self = bodies[i], sum{};
  for (int j = 0; j < count; ++j) {
    Body other = bodies[j];
    float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + softening);
    float pull = other.mass * inverse * inverse * inverse;
    sum.x += dx * pull;
    sum.y += dy * pull;
    sum.z += dz * pull;
  }
  accelerations[i] = sum;
}

/// Prices of European options, with the normal distribution of Abramowitz and Stegun's formula 26.2.17.
TREADLE_KERNEL void black_scholes(std::span<const float> prices, std::span<const float> strikes,
                                  std::span<const float> years, std::span<float> calls, std::span<float> puts,
                                  float rate, float volatility) {
  auto i = thread_id().x;
  if (i >= calls.size()) return;
  auto normal = [](float d) {
    float k = 1 / (1 + 0.2316419F * std::fabs(d));
    float series =
        k * (0.31938153F + k * (-0.356563782F + k * (1.781477937F + k * (-1.821255978F + k * 1.330274429F))));
    float tail = 0.39894228F * std::exp(-0.5F * d * d) * series;
    return d > 0 ? 1 - tail : tail;
  };
  float price = prices[i], strike = strikes[i], time = years[i], spread = volatility * std::sqrt(time);
  float d1 = (std::log(price / strike) + (rate + 0.5F * volatility * volatility) * time) / spread;
  float discounted = strike * std::exp(-rate * time), n1 = normal(d1), n2 = normal(d1 - spread);
  calls[i] = price * n1 - discounted * n2;
  puts[i] = discounted * (1 - n2) - price * (1 - n1);
}

/// A matrix in compressed rows times a vector, a row to a thread.
TREADLE_KERNEL void spmv(std::span<const uint32_t> row_starts, std::span<const uint32_t> columns,
                         std::span<const float> values, std::span<const float> x, std::span<float> y) {
  auto row = thread_id().x;
  if (row >= y.size()) return;
  float sum = 0;
  for (auto j = row_starts[row]; j < row_starts[row + 1]; ++j) sum += values[j] * x[columns[j]];
  y[row] = sum;
}

TREADLE_KERNEL void mandelbrot(std::span<uint32_t> counts, int width, int height, int limit) {
  int column = thread_id().x, row = thread_id().y;
  if (column >= width || row >= height) return;
  float cx = -2 + 3 * static_cast<float>(column) / static_cast<float>(width);
  float cy = -1 + 2 * static_cast<float>(row) / static_cast<float>(height), x = 0, y = 0;
  int count = 0;
  for (; count < limit && x * x + y * y <= 4; ++count) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  counts[row * width + column] = count;
}

TREADLE_KERNEL void naive_matmul(std::span<const float> a, std::span<const float> b, std::span<float> c, int n) {
  int column = thread_id().x, row = thread_id().y;
  if (column >= n || row >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}
