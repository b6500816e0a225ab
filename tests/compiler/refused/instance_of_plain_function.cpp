#include <treadle/kernel.hpp>

template <class T>
void fill(std::span<T> x) {
  x[0] = 1;
}
TREADLE_INSTANTIATE(fill_int, fill<int>);  // error: needs a function defined with TREADLE_KERNEL
