#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<int> x) {
  if (treadle::thread_id() < x.size()) x[0] = 1;  // error: choose one, as in treadle::thread_id().x
}
