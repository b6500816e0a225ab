#include <treadle/kernel.hpp>

TREADLE_KERNEL void add(std::span<const float> a, std::span<const float> b, std::span<float> out) {
  auto i = treadle::thread_id().x;
  if (i < out.size()) out[i] = a[i] + b[i];
}
