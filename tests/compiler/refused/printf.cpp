#include <cstdio>
#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  std::printf("%d\n", x[0]);  // error: cannot call 'printf'
}
