#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(float* x) {  // error: 'x' is a raw pointer
  x[0] = 1;
}
