#include <treadle/kernel.hpp>

TREADLE_KERNEL TREADLE_GROUP(4) void from_cpp(std::span<const float> x, std::span<float> y) {
  TREADLE_SHARED float held[4];
  uint32_t i = treadle::thread_id().x, lane = treadle::local_id().x;
  held[lane] = x[i];
  treadle::barrier();
  y[i] += 10 * held[3 - lane];
}

TREADLE_KERNEL void affine(std::span<int> values, char add, std::span<const int> factors, int scale) {
  uint32_t i = treadle::thread_id().x;
  values[i] = values[i] * factors[i] * scale + add;
}
