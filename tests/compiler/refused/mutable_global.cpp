#include <treadle/kernel.hpp>

int counter;
TREADLE_KERNEL void f(std::span<int> x) {
  x[0] = counter++;  // error: cannot use the global variable 'counter'
}
