#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(uint64_t address) {
  *reinterpret_cast<int*>(address) = 1;  // error: cannot make up addresses
}
