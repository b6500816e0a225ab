#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  x[0] = treadle::subgroup::sum(x[1]);  // error: need TREADLE_GROUP
}
