#include <cstdio>
#include <vector>

#include "add.treadle.hpp"

int main() {
  std::vector<float> a{1, 2, 3, 4, 5}, b{10, 20, 30, 40, 50}, out(5);
  treadle::run(kernels::add, out.size(), a, b, out);
  for (float value : out) std::printf("%g\n", value);
}
