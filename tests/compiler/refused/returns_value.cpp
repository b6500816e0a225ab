#include <treadle/kernel.hpp>

TREADLE_KERNEL int f(std::span<int> x) {  // error: a kernel returns void
  return x[0];
}
