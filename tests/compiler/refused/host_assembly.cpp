#include <treadle/kernel.hpp>

TREADLE_KERNEL void f() {
  asm volatile("nop");  // error: inline assembly
}
