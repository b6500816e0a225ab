#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(float x) {
  treadle::print("{} and {}", x);  // error: does not suit its values
}
