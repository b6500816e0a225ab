#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  int* p = new int[x[0]]{};  // error: cannot use the heap
  x[1] = p[x[2]];
}
