// Kernels that use workgroup memory and barriers, written as a user would. Treadle and nvcc both compile this text.

TREADLE_KERNEL TREADLE_GROUP(256) void histogram(std::span<const uint8_t> data, std::span<uint32_t> bins) {
  TREADLE_SHARED uint32_t own[256];
  auto bin = local_id().x;
  own[bin] = 0;
  barrier();
  for (size_t i = thread_id().x; i < data.size(); i += thread_count().x)
    atomic_ref(own[data[i]]).fetch_add(1, std::memory_order_relaxed);
  barrier();
  atomic_ref(bins[bin]).fetch_add(own[bin], std::memory_order_relaxed);
}

TREADLE_KERNEL TREADLE_GROUP(16, 16) void tiled_matmul(std::span<const float> a, std::span<const float> b,
                                                       std::span<float> c, int n) {
  TREADLE_SHARED float left[16][16];
  TREADLE_SHARED float right[16][16];
  int x = local_id().x, y = local_id().y, column = thread_id().x, row = thread_id().y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    right[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
    barrier();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    barrier();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

/// The sum of each 256 values.
TREADLE_KERNEL TREADLE_GROUP(256) void reduction(std::span<const float> values, std::span<float> sums) {
  TREADLE_SHARED float partial[256];
  auto i = thread_id().x, own = local_id().x;
  partial[own] = i < values.size() ? values[i] : 0;
  barrier();
  for (uint32_t half = 128; half > 0; half /= 2) {
    if (own < half) partial[own] += partial[own + half];
    barrier();
  }
  if (own == 0) sums[group_id().x] = partial[0];
}

/// A workgroup moves a tile of 32 x 32.
TREADLE_KERNEL TREADLE_GROUP(32, 8) void transpose(std::span<const float> in, std::span<float> out, int width,
                                                   int height) {
  TREADLE_SHARED float tile[32][33];
  int x = local_id().x, y = local_id().y, left = group_id().x * 32, top = group_id().y * 32;
  for (int j = 0; j < 32; j += 8)
    if (left + x < width && top + y + j < height) tile[y + j][x] = in[(top + y + j) * width + left + x];
  barrier();
  for (int j = 0; j < 32; j += 8)
    if (top + x < height && left + y + j < width) out[(left + y + j) * height + top + x] = tile[x][y + j];
}
