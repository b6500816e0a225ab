// <cuda_fp16.h> and <cuda_bf16.h>.
#pragma once
#pragma clang system_header

#include <treadle/dialects/cuda/functions.hpp>
#include <treadle/float16.hpp>

namespace treadle::dialects::cuda {

using __half = f16;
using __half2 = vec<f16, 2>;
using half = __half;
using half2 = __half2;
using __nv_bfloat16 = bf16;
using __nv_bfloat162 = vec<bf16, 2>;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
using __hip_bfloat16 = __nv_bfloat16;
using __hip_bfloat162 = __nv_bfloat162;

template <class T>
concept Narrow = std::is_same_v<T, f16> || std::is_same_v<T, bf16>;

// clang-format off
// Functions that have the type in their name: `half` and `half2`, or `bfloat16` and `bfloat162`.
#define TREADLE_NAMED(name, T)                                                                                        \
  TREADLE_FUNCTION(T, __float2##name, (float x), x)                                                                   \
  TREADLE_FUNCTION(T, __float2##name##_rn, (float x), x)                                                              \
  TREADLE_FUNCTION(T, __double2##name, (double x), x)                                                                 \
  TREADLE_FUNCTION(T, __int2##name##_rn, (int x), x)                                                                  \
  TREADLE_FUNCTION(T, __uint2##name##_rn, (unsigned x), x)                                                            \
  TREADLE_FUNCTION(float, __##name##2float, (T x), x)                                                                 \
  TREADLE_FUNCTION(int, __##name##2int_rn, (T x), __float2int_rn(x))                                                  \
  TREADLE_FUNCTION(int, __##name##2int_rz, (T x), __float2int_rz(x))                                                  \
  TREADLE_FUNCTION(unsigned short, __##name##_as_ushort, (T x), x.bits)                                               \
  TREADLE_FUNCTION(short, __##name##_as_short, (T x), x.bits)                                                         \
  TREADLE_FUNCTION(T, __ushort_as_##name, (unsigned short x), T::from_bits(x))                                        \
  TREADLE_FUNCTION(T, __short_as_##name, (short x), T::from_bits(x))                                                  \
  TREADLE_FUNCTION(T##_pair, make_##name##2, (T x, T y), {x, y})                                                      \
  TREADLE_FUNCTION(T##_pair, __halves2##name##2, (T x, T y), {x, y})                                                  \
  TREADLE_FUNCTION(T##_pair, __##name##2##name##2, (T x), {x, x})                                                     \
  TREADLE_FUNCTION(T##_pair, __float2##name##2_rn, (float x), {x, x})                                                 \
  TREADLE_FUNCTION(T##_pair, __floats2##name##2_rn, (float x, float y), {x, y})                                       \
  TREADLE_FUNCTION(T##_pair, __float22##name##2_rn, (float2 x), vec_cast<T>(x))                                       \
  TREADLE_FUNCTION(T##_pair, __low2##name##2, (T##_pair x), {x.x, x.x})                                               \
  TREADLE_FUNCTION(T##_pair, __high2##name##2, (T##_pair x), {x.y, x.y})                                              \
  TREADLE_FUNCTION(float2, __##name##22float2, (T##_pair x), vec_cast<float>(x))                                      \
  TREADLE_FUNCTION(T, __low2##name, (T##_pair x), x.x)                                                                \
  TREADLE_FUNCTION(T, __high2##name, (T##_pair x), x.y)                                                               \
  TREADLE_FUNCTION(float, __low2float, (T##_pair x), x.x)                                                             \
  TREADLE_FUNCTION(float, __high2float, (T##_pair x), x.y)
using f16_pair = __half2;
using bf16_pair = __nv_bfloat162;
TREADLE_NAMED(half, f16)
TREADLE_NAMED(bfloat16, bf16)
#undef TREADLE_NAMED

// Defines `name` for one number and `paired` for two, by way of float.
#define TREADLE_NARROW(name, paired, parameters, ...)                                        \
  template <Narrow T, std::convertible_to<T>... Rest>                                        \
  T name(T first, Rest... rest) { return [] parameters { return __VA_ARGS__; }(first, T(rest)...); } \
  template <Narrow T, class... Rest>                                                         \
  vec<T, 2> paired(vec<T, 2> first, Rest... rest) { return {name(first.x, rest.x...), name(first.y, rest.y...)}; }
#define TREADLE_OPERATION(name, ...) TREADLE_NARROW(__h##name, __h##name##2, __VA_ARGS__)
#define TREADLE_MATHS(name) TREADLE_NARROW(h##name, h2##name, (float x), common::name(x))
TREADLE_OPERATION(add, (float a, float b), a + b)
TREADLE_OPERATION(sub, (float a, float b), a - b)
TREADLE_OPERATION(mul, (float a, float b), a * b)
TREADLE_OPERATION(fma, (float a, float b, float c), a * b + c)
TREADLE_OPERATION(neg, (float a), -a)
TREADLE_OPERATION(abs, (float a), math::abs(a))
TREADLE_OPERATION(min, (float a, float b), math::fmin(a, b))
TREADLE_OPERATION(max, (float a, float b), math::fmax(a, b))
TREADLE_OPERATION(eq, (float a, float b), a == b)
TREADLE_OPERATION(ne, (float a, float b), a < b || a > b)
TREADLE_OPERATION(lt, (float a, float b), a < b)
TREADLE_OPERATION(le, (float a, float b), a <= b)
TREADLE_OPERATION(gt, (float a, float b), a > b)
TREADLE_OPERATION(ge, (float a, float b), a >= b)
TREADLE_OPERATION(isnan, (float a), a != a)
TREADLE_NARROW(__hdiv, __h2div, (float a, float b), a / b)
TREADLE_NARROW(hrcp, h2rcp, (float x), 1 / x)
TREADLE_MATHS(sqrt) TREADLE_MATHS(rsqrt) TREADLE_MATHS(sin) TREADLE_MATHS(cos) TREADLE_MATHS(tanh)
TREADLE_MATHS(exp) TREADLE_MATHS(exp2) TREADLE_MATHS(exp10) TREADLE_MATHS(log) TREADLE_MATHS(log2) TREADLE_MATHS(log10)
TREADLE_MATHS(floor) TREADLE_MATHS(ceil) TREADLE_MATHS(trunc) TREADLE_MATHS(rint)
// clang-format on
#undef TREADLE_MATHS
#undef TREADLE_OPERATION
#undef TREADLE_NARROW

}  // namespace treadle::dialects::cuda
