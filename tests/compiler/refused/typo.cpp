#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  x[treadle::thread_idx().x] = 1;  // error: did you mean 'thread_id'
}
