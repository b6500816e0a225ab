#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<float> x) {
  x[0] = x[1] * 0.1L;  // error: cannot use long double
}
