#include <treadle/kernel.hpp>

bool odd(int n);
bool even(int n) { return n == 0 || odd(n - 1); }  // note: called from 'even'
bool odd(int n) { return n != 0 && even(n - 1); }  // error: cannot use recursion
TREADLE_KERNEL void f(std::span<int> x) { x[0] = even(x[1]); }
