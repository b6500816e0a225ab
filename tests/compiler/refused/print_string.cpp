#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<const char> text) {
  treadle::print("{}", text.data());  // error: only if it is a literal
}
