#include <treadle/kernel.hpp>

float elsewhere(float);
float helper(float x) {
  return elsewhere(x);  // error: cannot call 'elsewhere(float)', which has no definition
}
TREADLE_KERNEL void f(std::span<float> x) {
  x[0] = helper(x[1]);  // note: called from 'f'
}
