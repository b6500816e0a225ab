#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<std::span<int>> rows) {  // error: 'rows' is a buffer of spans
  rows[0][0] = 1;
}
