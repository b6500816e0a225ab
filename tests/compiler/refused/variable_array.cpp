#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  int values[x[0]];  // error: whose size is not a constant
  values[x[1]] = 1;
  x[0] = values[x[2]];
}
