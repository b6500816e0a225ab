#include <treadle/kernel.hpp>

TREADLE_KERNEL void twice(std::span<const float> in, std::span<float> out) {
  out[treadle::thread_id().x] = 2 * in[treadle::thread_id().x];
}

TREADLE_KERNEL void scale(std::span<const float> in, std::span<float> out, float gain) {
  out[treadle::thread_id().x] = gain * in[treadle::thread_id().x];
}
