#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  if (x[0] < 0) throw 1;  // error: cannot throw an exception
}
