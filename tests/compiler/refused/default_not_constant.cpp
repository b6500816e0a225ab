#include <treadle/kernel.hpp>

struct Size {
  int width = 2;
  int height = width * 2;  // error: the host cannot be given the default of 'height'
};

TREADLE_KERNEL void f(std::span<int> x, Size size) { x[0] = size.height; }
