#include <treadle/kernel.hpp>

TREADLE_KERNEL void f(std::span<uint32_t> x) {
  x[0] = treadle::builtin::treadle_local_id(3);  // error: there is no such axis
}
