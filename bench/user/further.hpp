// More kernels whose threads never meet, with the habits of GPU code that suit a CPU least. Compiled as
// independent.hpp is.

TREADLE_KERNEL void grid_stride(float a, std::span<const float> x, std::span<float> y) {
  for (size_t i = thread_id().x; i < y.size(); i += thread_count().x) y[i] = a * x[i] + y[i];
}

/// Every thread adds straight to the result.
TREADLE_KERNEL void naive_histogram(std::span<const uint8_t> data, std::span<uint32_t> bins) {
  auto i = thread_id().x;
  if (i < data.size()) atomic_ref(bins[data[i]]).fetch_add(1, std::memory_order_relaxed);
}

TREADLE_KERNEL void naive_transpose(std::span<const float> in, std::span<float> out, int width, int height) {
  int x = thread_id().x, y = thread_id().y;
  if (x < width && y < height) out[x * height + y] = in[y * width + x];
}

/// A dense matrix times a vector, a row to a thread.
TREADLE_KERNEL void matvec(std::span<const float> matrix, std::span<const float> x, std::span<float> y, int columns) {
  int row = thread_id().x;
  if (row >= static_cast<int>(y.size())) return;
  float sum = 0;
  for (int k = 0; k < columns; ++k) sum += matrix[row * columns + k] * x[k];
  y[row] = sum;
}

/// The brightness of pixels of three bytes.
TREADLE_KERNEL void grayscale(std::span<const uint8_t> rgb, std::span<float> gray) {
  auto i = thread_id().x;
  if (i >= gray.size()) return;
  auto channel = [&](uint32_t c) { return static_cast<float>(rgb[3 * i + c]); };
  gray[i] = 0.299F * channel(0) + 0.587F * channel(1) + 0.114F * channel(2);
}

/// The mean of a square whose size is an argument, with zeros past the edge.
TREADLE_KERNEL void box_filter(std::span<const float> in, std::span<float> out, int width, int height, int radius) {
  int x = thread_id().x, y = thread_id().y;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int row = y - radius; row <= y + radius; ++row)
    for (int column = x - radius; column <= x + radius; ++column)
      if (row >= 0 && row < height && column >= 0 && column < width) sum += in[row * width + column];
  out[y * width + x] = sum / static_cast<float>((2 * radius + 1) * (2 * radius + 1));
}
