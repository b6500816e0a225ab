#include <treadle/kernel.hpp>
#include <vector>

TREADLE_KERNEL void f(std::vector<int> x) {  // error: 'x' has a type that cannot be copied as bytes
  x[0] = 1;
}
