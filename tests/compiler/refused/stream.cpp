#include <iostream>
#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  std::cout << x[0];  // error: write to the console with treadle::println
}
