#include <treadle/kernel.hpp>

int twice(int n) { return 2 * n; }
int square(int n) { return n * n; }
constexpr int (*table[])(int) = {twice, square};
TREADLE_KERNEL void f(std::span<int> x) {
  x[0] = table[x[1]](x[2]);  // error: cannot make an indirect call
}
