#include <treadle/kernel.hpp>

TREADLE_KERNEL TREADLE_GROUP(1) void which(std::span<uint32_t> out) { out[0] = 1; }
