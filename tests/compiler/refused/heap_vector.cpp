#include <treadle/kernel.hpp>
#include <vector>

int sum(int n, int i) {
  std::vector<int> values(n, 1);  // error: cannot use the heap
  return values[i];
}
TREADLE_KERNEL void f(std::span<int> x) {
  x[0] = sum(x[1], x[2]);  // note: called from 'f'
}
