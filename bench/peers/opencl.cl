// The kernels of user/ in OpenCL C. A span is a pointer and a count.
#define IN(type, name) global const type *name, uint name##_size
#define OUT(type, name) global type *name, uint name##_size
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)

kernel void saxpy(float a, IN(float, x), OUT(float, y)) {
  size_t i = get_global_id(0);
  if (i < y_size) y[i] = a * x[i] + y[i];
}

kernel void stencil(IN(float, in), OUT(float, out), int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x >= width || y >= height) return;
  bool border = x == 0 || y == 0 || x == width - 1 || y == height - 1;
  out[i] = border ? in[i] : 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
}

constant float weights[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

kernel void blur(IN(float, in), OUT(float, out), int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int dy = -2; dy <= 2; ++dy)
    for (int dx = -2; dx <= 2; ++dx)
      sum += weights[dy + 2] * weights[dx + 2] * in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
  out[y * width + x] = sum;
}

kernel void n_body(IN(float4, bodies), OUT(float4, accelerations), int count, float softening) {
  int i = get_global_id(0);
  if (i >= count) return;
  float3 self = bodies[i].xyz, sum = 0;
  for (int j = 0; j < count; ++j) {
    float3 to = bodies[j].xyz - self;
    float inverse = 1 / sqrt(to.x * to.x + to.y * to.y + to.z * to.z + softening);
    sum += to * (bodies[j].w * inverse * inverse * inverse);
  }
  accelerations[i] = (float4)(sum, 0);
}

float normal(float d) {
  float k = 1 / (1 + 0.2316419f * fabs(d));
  float tail = 0.39894228f * exp(-0.5f * d * d) * k *
               (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  return d > 0 ? 1 - tail : tail;
}

kernel void black_scholes(IN(float, prices), IN(float, strikes), IN(float, years), OUT(float, calls), OUT(float, puts),
                          float rate, float volatility) {
  size_t i = get_global_id(0);
  if (i >= calls_size) return;
  float price = prices[i], spread = volatility * sqrt(years[i]), discounted = strikes[i] * exp(-rate * years[i]);
  float d1 = (log(price / strikes[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
  float n1 = normal(d1), n2 = normal(d1 - spread);
  calls[i] = price * n1 - discounted * n2;
  puts[i] = discounted * (1 - n2) - price * (1 - n1);
}

kernel void spmv(IN(uint, row_starts), IN(uint, columns), IN(float, values), IN(float, x), OUT(float, y)) {
  size_t row = get_global_id(0);
  if (row >= y_size) return;
  float sum = 0;
  for (uint j = row_starts[row]; j < row_starts[row + 1]; ++j) sum += values[j] * x[columns[j]];
  y[row] = sum;
}

kernel void mandelbrot(OUT(uint, counts), int width, int height, int limit) {
  int column = get_global_id(0), row = get_global_id(1), count = 0;
  if (column >= width || row >= height) return;
  float cx = -2 + 3.0f * column / width, cy = -1 + 2.0f * row / height;
  for (float x = 0, y = 0; count < limit && x * x + y * y <= 4; ++count) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  counts[row * width + column] = count;
}

kernel void naive_matmul(IN(float, a), IN(float, b), OUT(float, c), int n) {
  int column = get_global_id(0), row = get_global_id(1);
  if (column >= n || row >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

kernel void histogram(IN(uchar, data), OUT(uint, bins)) {
  local uint own[256];
  size_t bin = get_local_id(0);
  own[bin] = 0;
  BARRIER;
  for (size_t i = get_global_id(0); i < data_size; i += get_global_size(0)) atomic_inc(&own[data[i]]);
  BARRIER;
  atomic_add(&bins[bin], own[bin]);
}

kernel void tiled_matmul(IN(float, a), IN(float, b), OUT(float, c), int n) {
  local float left[16][16], right[16][16];
  int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    right[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
    BARRIER;
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    BARRIER;
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

kernel void reduction(IN(float, values), OUT(float, sums)) {
  local float partial[256];
  size_t i = get_global_id(0), own = get_local_id(0);
  partial[own] = i < values_size ? values[i] : 0;
  BARRIER;
  for (uint reach = 128; reach > 0; reach /= 2) {
    if (own < reach) partial[own] += partial[own + reach];
    BARRIER;
  }
  if (own == 0) sums[get_group_id(0)] = partial[0];
}

kernel void transpose(IN(float, in), OUT(float, out), int width, int height) {
  local float tile[32][33];
  int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
  for (int j = 0; j < 32; j += 8)
    if (left + x < width && top + y + j < height) tile[y + j][x] = in[(top + y + j) * width + left + x];
  BARRIER;
  for (int j = 0; j < 32; j += 8)
    if (top + x < height && left + y + j < width) out[(left + y + j) * height + top + x] = tile[x][y + j];
}

kernel void grid_stride(float a, IN(float, x), OUT(float, y)) {
  for (size_t i = get_global_id(0); i < y_size; i += get_global_size(0)) y[i] = a * x[i] + y[i];
}

kernel void naive_histogram(IN(uchar, data), OUT(uint, bins)) {
  size_t i = get_global_id(0);
  if (i < data_size) atomic_inc(&bins[data[i]]);
}

kernel void naive_transpose(IN(float, in), OUT(float, out), int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < width && y < height) out[x * height + y] = in[y * width + x];
}

kernel void matvec(IN(float, matrix), IN(float, x), OUT(float, y), int columns) {
  int row = get_global_id(0);
  if (row >= y_size) return;
  float sum = 0;
  for (int k = 0; k < columns; ++k) sum += matrix[row * columns + k] * x[k];
  y[row] = sum;
}

kernel void grayscale(IN(uchar, rgb), OUT(float, gray)) {
  size_t i = get_global_id(0);
  if (i < gray_size) gray[i] = 0.299f * rgb[3 * i] + 0.587f * rgb[3 * i + 1] + 0.114f * rgb[3 * i + 2];
}

kernel void box_filter(IN(float, in), OUT(float, out), int width, int height, int radius) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int row = y - radius; row <= y + radius; ++row)
    for (int column = x - radius; column <= x + radius; ++column)
      if (row >= 0 && row < height && column >= 0 && column < width) sum += in[row * width + column];
  out[y * width + x] = sum / ((2 * radius + 1) * (2 * radius + 1));
}
