#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  treadle::barrier();  // error: need TREADLE_GROUP
  x[0] = 1;
}
