#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<_Float16> x) {
  __atomic_fetch_add(&x[0], x[1], __ATOMIC_RELAXED);  // error: atomics must be 32 or 64 bits wide
}
