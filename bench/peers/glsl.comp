// The typical user kernels, written in GLSL. The build defines the name of one. Buffers are bound in the order of the
// C++ kernel's, and its scalars are push constants.
#version 460
#extension GL_EXT_shader_8bit_storage : require

#define IN(n, type, name) layout(binding = n) restrict readonly buffer B##n { type name[]; }
#define OUT(n, type, name) layout(binding = n) restrict buffer B##n { type name[]; }
#define SCALARS layout(push_constant) uniform Scalars

layout(local_size_x_id = 0, local_size_y_id = 1) in;

#if defined(saxpy)
IN(0, float, x);
OUT(1, float, y);
SCALARS { float a; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < y.length()) y[i] = a * x[i] + y[i];
}

#elif defined(stencil)
IN(0, float, from);
OUT(1, float, to);
SCALARS { int width, height; };
void main() {
  int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
  if (x >= width || y >= height) return;
  int i = y * width + x;
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1)
    to[i] = from[i];
  else
    to[i] = 0.2 * (from[i] + from[i - 1] + from[i + 1] + from[i - width] + from[i + width]);
}

#elif defined(blur)
IN(0, float, from);
OUT(1, float, to);
SCALARS { int width, height; };
void main() {
  int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
  if (x >= width || y >= height) return;
  const float weights[5] = {0.0625, 0.25, 0.375, 0.25, 0.0625};
  float sum = 0;
  for (int dy = -2; dy <= 2; ++dy) {
    for (int dx = -2; dx <= 2; ++dx) {
      int row = clamp(y + dy, 0, height - 1), column = clamp(x + dx, 0, width - 1);
      sum += weights[dy + 2] * weights[dx + 2] * from[row * width + column];
    }
  }
  to[y * width + x] = sum;
}

#elif defined(histogram)
IN(0, uint8_t, data);
OUT(1, uint, bins);
shared uint own[256];
void main() {
  uint bin = gl_LocalInvocationID.x;
  own[bin] = 0;
  barrier();
  for (uint i = gl_GlobalInvocationID.x; i < data.length(); i += gl_NumWorkGroups.x * 256)
    atomicAdd(own[uint(data[i])], 1);
  barrier();
  atomicAdd(bins[bin], own[bin]);
}

#elif defined(n_body)
IN(0, vec4, bodies);
OUT(1, vec4, accelerations);
SCALARS { int count; float softening; };
void main() {
  int i = int(gl_GlobalInvocationID.x);
  if (i >= count) return;
  vec3 self = bodies[i].xyz, sum = vec3(0);
  for (int j = 0; j < count; ++j) {
    vec4 other = bodies[j];
    vec3 apart = other.xyz - self;
    float inverse = inversesqrt(dot(apart, apart) + softening);
    sum += apart * (other.w * inverse * inverse * inverse);
  }
  accelerations[i] = vec4(sum, 0);
}

#elif defined(black_scholes)
IN(0, float, prices);
IN(1, float, strikes);
IN(2, float, years);
OUT(3, float, calls);
OUT(4, float, puts);
SCALARS { float rate, volatility; };
float normal(float d) {
  float k = 1 / (1 + 0.2316419 * abs(d));
  float series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
  float tail = 0.39894228 * exp(-0.5 * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= calls.length()) return;
  float price = prices[i], strike = strikes[i], time = years[i], spread = volatility * sqrt(time);
  float d1 = (log(price / strike) + (rate + 0.5 * volatility * volatility) * time) / spread;
  float discounted = strike * exp(-rate * time), n1 = normal(d1), n2 = normal(d1 - spread);
  calls[i] = price * n1 - discounted * n2;
  puts[i] = discounted * (1 - n2) - price * (1 - n1);
}

#elif defined(spmv)
IN(0, uint, row_starts);
IN(1, uint, columns);
IN(2, float, values);
IN(3, float, x);
OUT(4, float, y);
void main() {
  uint row = gl_GlobalInvocationID.x;
  if (row >= y.length()) return;
  float sum = 0;
  for (uint j = row_starts[row]; j < row_starts[row + 1]; ++j) sum += values[j] * x[columns[j]];
  y[row] = sum;
}

#elif defined(tiled_matmul)
IN(0, float, a);
IN(1, float, b);
OUT(2, float, c);
SCALARS { int n; };
shared float left[16][16], right[16][16];
void main() {
  int x = int(gl_LocalInvocationID.x), y = int(gl_LocalInvocationID.y);
  int column = int(gl_GlobalInvocationID.x), row = int(gl_GlobalInvocationID.y);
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

#elif defined(reduction)
IN(0, float, values);
OUT(1, float, sums);
shared float partial[256];
void main() {
  uint i = gl_GlobalInvocationID.x, own = gl_LocalInvocationID.x;
  partial[own] = i < values.length() ? values[i] : 0;
  barrier();
  for (uint apart = 128; apart > 0; apart /= 2) {
    if (own < apart) partial[own] += partial[own + apart];
    barrier();
  }
  if (own == 0) sums[gl_WorkGroupID.x] = partial[0];
}

#elif defined(transpose)
IN(0, float, from);
OUT(1, float, to);
SCALARS { int width, height; };
shared float tile[32][33];
void main() {
  int x = int(gl_LocalInvocationID.x), y = int(gl_LocalInvocationID.y);
  int left = int(gl_WorkGroupID.x) * 32, top = int(gl_WorkGroupID.y) * 32;
  for (int j = 0; j < 32; j += 8)
    if (left + x < width && top + y + j < height) tile[y + j][x] = from[(top + y + j) * width + left + x];
  barrier();
  for (int j = 0; j < 32; j += 8)
    if (top + x < height && left + y + j < width) to[(left + y + j) * height + top + x] = tile[x][y + j];
}
#endif
