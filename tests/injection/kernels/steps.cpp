// Kernels whose results show a run too many or too few.
#include <treadle/kernel.hpp>

using treadle::thread_id;

TREADLE_KERNEL TREADLE_GROUP(4) void bump(std::span<int> values, int amount) { values[thread_id().x] += amount; }

TREADLE_KERNEL void twice(std::span<const int> in, std::span<int> out) { out[thread_id().x] = 2 * in[thread_id().x]; }

TREADLE_KERNEL void store(std::span<int> values, uint32_t index) { values[index] = 1; }

TREADLE_KERNEL void say(int value) { treadle::print("{}\n", value); }
