#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<float> x) {
  x[0] = std::sin(x[0]);  // error: 'std::sin' is not declared; add #include <cmath>
}
