#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<const int> x) {
  const_cast<int&>(x[0]) = 1;  // error: cannot write to const memory
}
