#include <treadle/kernel.hpp>

TREADLE_KERNEL void scale(std::span<float> values, float factor) { values[treadle::thread_id().x] *= factor; }
