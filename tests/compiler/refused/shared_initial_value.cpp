#include <treadle/kernel.hpp>

TREADLE_KERNEL TREADLE_GROUP(32) void f(std::span<int> x) {
  TREADLE_SHARED int total = 5;
  x[0] = total;  // error: workgroup memory cannot have an initial value
}
