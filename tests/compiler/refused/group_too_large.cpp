#include <treadle/kernel.hpp>

TREADLE_KERNEL TREADLE_GROUP(64, 64) void f(std::span<int> x) {  // error: 1 to 1024 threads
  x[0] = 1;
}
