#include <treadle/kernel.hpp>

struct Base {
  int n;
};
struct Derived : Base {  // error: cannot have two members named n
  int n;
  std::span<int> x;
};

TREADLE_KERNEL void f(Derived d) { d.x[0] = d.Base::n; }
