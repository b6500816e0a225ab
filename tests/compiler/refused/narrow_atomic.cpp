#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<uint8_t> x) {
  std::atomic_ref(x[0]) += 1;  // error: atomics must be 32 or 64 bits wide
}
