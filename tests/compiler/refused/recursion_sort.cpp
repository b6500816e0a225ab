#include <algorithm>
#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  std::sort(x.begin(), x.end());  // error: cannot use recursion
}
