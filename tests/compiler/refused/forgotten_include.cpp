TREADLE_KERNEL void f(std::span<int> x) {  // error: start the file with #include <treadle/kernel.hpp>
  x[0] = 1;
}
