#include <array>
#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x, std::array<int, 2000> table) {  // error: pass 'table' in a span
  x[0] = table[x[1]];
}
