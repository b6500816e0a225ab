#include <treadle/kernel.hpp>

TREADLE_KERNEL void increment(std::span<int> values) { values[treadle::thread_id().x] += 1; }
