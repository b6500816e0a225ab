#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) { x[0] = 1; }
TREADLE_KERNEL void f(std::span<float> x) {  // error: kernels cannot be overloaded
  x[0] = 1;
}
