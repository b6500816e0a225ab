// CUDA's vector types. They are `treadle::vec`, which has the same layout and the operators that HIP adds.
#pragma once

#include <treadle/vec.hpp>

namespace treadle::dialects::cuda {

template <class T>
struct Single {
  T x;
};

#define TREADLE_VECTORS(name, T)                                        \
  using name##1 = Single<T>;                                            \
  using name##2 = vec<T, 2>;                                            \
  using name##3 = vec<T, 3>;                                            \
  using name##4 = vec<T, 4>;                                            \
  constexpr name##1 make_##name##1(T x) { return {x}; }                 \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
TREADLE_VECTORS(char, signed char)
TREADLE_VECTORS(uchar, unsigned char)
TREADLE_VECTORS(short, short)
TREADLE_VECTORS(ushort, unsigned short)
TREADLE_VECTORS(int, int)
TREADLE_VECTORS(uint, unsigned)
TREADLE_VECTORS(long, long)
TREADLE_VECTORS(ulong, unsigned long)
TREADLE_VECTORS(longlong, long long)
TREADLE_VECTORS(ulonglong, unsigned long long)
TREADLE_VECTORS(float, float)
TREADLE_VECTORS(double, double)
#undef TREADLE_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

}  // namespace treadle::dialects::cuda
