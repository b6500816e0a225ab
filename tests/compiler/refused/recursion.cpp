#include <treadle/kernel.hpp>

int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);  // error: recursion: 'fibonacci
}
TREADLE_KERNEL void f(std::span<int> x) {
  x[0] = fibonacci(x[1]);  // note: called from 'f'
}
