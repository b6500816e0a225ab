#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<uint64_t> x) {
  x[0] = static_cast<unsigned __int128>(x[1]) * x[2] >> 64;  // error: wider than 64 bits
}
