#include <array>
#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x, std::array<int, 4> table) {
  x[0] = table.at(x[1]);  // error: cannot throw an exception
}
