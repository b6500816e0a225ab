#include <treadle/kernel.hpp>

struct Arguments {  // error: needs a name for each union or struct in it
  std::span<int> x;
  union {
    int i;
    float f;
  };
};

TREADLE_KERNEL void f(Arguments a) { a.x[0] = a.i; }
