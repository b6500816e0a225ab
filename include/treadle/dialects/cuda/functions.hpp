// The functions of numbers that CUDA adds to C's.
#pragma once

#include <treadle/dialects/cuda/vectors.hpp>
#include <treadle/dialects/integer.hpp>
#include <treadle/kernel/dot.hpp>

namespace treadle::dialects::cuda {

// A template gives way to a function of the same name and types that a file defines for itself.
#define TREADLE_FUNCTION(Result, name, parameters, ...) \
  template <class = void>                               \
  Result name parameters {                              \
    return __VA_ARGS__;                                 \
  }
// Defines `name` for double, and both `name` and `namef` for float.
#define TREADLE_BOTH(name, parameters, ...) \
  template <class T>                        \
    requires std::is_floating_point_v<T>    \
  T name parameters {                       \
    return __VA_ARGS__;                     \
  }                                         \
  template <class... A>                     \
  float name##f(A... arguments) {           \
    return name<float>(arguments...);       \
  }

template <Scalar A, Scalar B>
constexpr auto min(A a, B b) {
  return common::min(a, b);
}
template <Scalar A, Scalar B>
constexpr auto max(A a, B b) {
  return common::max(a, b);
}

// clang-format off
TREADLE_BOTH(rsqrt, (T x), common::rsqrt(x))
TREADLE_BOTH(rcbrt, (T x), 1 / math::cbrt(x))
TREADLE_BOTH(rhypot, (T x, T y), 1 / math::hypot(x, y))
TREADLE_BOTH(norm3d, (T x, T y, T z), math::hypot(math::hypot(x, y), z))
TREADLE_BOTH(rnorm3d, (T x, T y, T z), 1 / norm3d(x, y, z))
TREADLE_BOTH(sinpi, (T x), common::sinpi(x))
TREADLE_BOTH(cospi, (T x), common::cospi(x))
TREADLE_BOTH(normcdf, (T x), math::erfc(x * static_cast<T>(-std::numbers::sqrt2 / 2)) / 2)
TREADLE_FUNCTION(void, sincospif, (float x, float* s, float* c), *s = sinpif(x), *c = cospif(x), void())
TREADLE_FUNCTION(void, sincospi, (double x, double* s, double* c), *s = common::sinpi(x), *c = common::cospi(x), void())
TREADLE_FUNCTION(void, sincos, (float x, float* s, float* c), math::sincos(x, s, c))
TREADLE_FUNCTION(float, fdividef, (float x, float y), x / y)

// The C library declares these names for its own use, and never defines them.
#define __expf ::treadle::dialects::approximate::exp<float>
#define __exp10f ::treadle::dialects::approximate::exp10<float>
#define __logf ::treadle::dialects::approximate::log<float>
#define __log2f ::treadle::dialects::approximate::log2<float>
#define __log10f ::treadle::dialects::approximate::log10<float>
#define __sinf ::treadle::dialects::approximate::sin<float>
#define __cosf ::treadle::dialects::approximate::cos<float>
#define __tanf ::treadle::dialects::approximate::tan<float>
#define __tanhf ::treadle::fast::tanh
#define __powf ::treadle::fast::pow
#define __sincosf ::treadle::dialects::cuda::fast_sincos
TREADLE_FUNCTION(void, fast_sincos, (float x, float* s, float* c), *s = __sinf(x), *c = __cosf(x), void())
TREADLE_FUNCTION(float, __fdividef, (float x, float y), fast::divide(x, y))
TREADLE_FUNCTION(float, __saturatef, (float x), common::saturate(x))
TREADLE_FUNCTION(float, __frsqrt_rn, (float x), common::rsqrt(x))
TREADLE_FUNCTION(float, __fmaf_rn, (float x, float y, float z), math::fma(x, y, z))
TREADLE_FUNCTION(double, __fma_rn, (double x, double y, double z), math::fma(x, y, z))

// These never fuse with their neighbours.
#pragma float_control(push)
#pragma clang fp contract(off)
#define TREADLE_ROUNDED(letter, T)                                   \
  TREADLE_FUNCTION(T, __##letter##add_rn, (T x, T y), x + y)        \
  TREADLE_FUNCTION(T, __##letter##sub_rn, (T x, T y), x - y)        \
  TREADLE_FUNCTION(T, __##letter##mul_rn, (T x, T y), x * y)        \
  TREADLE_FUNCTION(T, __##letter##div_rn, (T x, T y), x / y)        \
  TREADLE_FUNCTION(T, __##letter##rcp_rn, (T x), 1 / x)             \
  TREADLE_FUNCTION(T, __##letter##sqrt_rn, (T x), math::sqrt(x))
TREADLE_ROUNDED(f, float)
TREADLE_ROUNDED(d, double)
#undef TREADLE_ROUNDED
#pragma float_control(pop)

#define TREADLE_CONVERSIONS(Real, name, T)                                                   \
  TREADLE_FUNCTION(T, __##Real##2##name##_rn, (Real x), saturated<T>(common::rint(x)))      \
  TREADLE_FUNCTION(T, __##Real##2##name##_rz, (Real x), saturated<T>(x))                    \
  TREADLE_FUNCTION(T, __##Real##2##name##_ru, (Real x), saturated<T>(common::ceil(x)))      \
  TREADLE_FUNCTION(T, __##Real##2##name##_rd, (Real x), saturated<T>(common::floor(x)))     \
  TREADLE_FUNCTION(Real, __##name##2##Real##_rn, (T x), static_cast<Real>(x))
TREADLE_CONVERSIONS(float, int, int) TREADLE_CONVERSIONS(float, uint, unsigned)
TREADLE_CONVERSIONS(float, ll, long long) TREADLE_CONVERSIONS(float, ull, unsigned long long)
TREADLE_CONVERSIONS(double, int, int) TREADLE_CONVERSIONS(double, uint, unsigned)
TREADLE_CONVERSIONS(double, ll, long long) TREADLE_CONVERSIONS(double, ull, unsigned long long)
#undef TREADLE_CONVERSIONS
TREADLE_FUNCTION(float, __double2float_rn, (double x), static_cast<float>(x))

TREADLE_FUNCTION(int, __float_as_int, (float x), std::bit_cast<int>(x))
TREADLE_FUNCTION(unsigned, __float_as_uint, (float x), std::bit_cast<unsigned>(x))
TREADLE_FUNCTION(float, __int_as_float, (int x), std::bit_cast<float>(x))
TREADLE_FUNCTION(float, __uint_as_float, (unsigned x), std::bit_cast<float>(x))
TREADLE_FUNCTION(long long, __double_as_longlong, (double x), std::bit_cast<long long>(x))
TREADLE_FUNCTION(double, __longlong_as_double, (long long x), std::bit_cast<double>(x))
TREADLE_FUNCTION(int, __double2loint, (double x), std::bit_cast<int2>(x).x)
TREADLE_FUNCTION(int, __double2hiint, (double x), std::bit_cast<int2>(x).y)
TREADLE_FUNCTION(double, __hiloint2double, (int high, int low), std::bit_cast<double>(int2{low, high}))

TREADLE_FUNCTION(unsigned, umin, (unsigned a, unsigned b), least(a, b))
TREADLE_FUNCTION(unsigned, umax, (unsigned a, unsigned b), greatest(a, b))
TREADLE_FUNCTION(long long, llmin, (long long a, long long b), least(a, b))
TREADLE_FUNCTION(long long, llmax, (long long a, long long b), greatest(a, b))
TREADLE_FUNCTION(int, __popc, (unsigned x), std::popcount(x))
TREADLE_FUNCTION(int, __popcll, (unsigned long long x), std::popcount(x))
TREADLE_FUNCTION(int, __clz, (unsigned x), std::countl_zero(x))
TREADLE_FUNCTION(int, __clzll, (unsigned long long x), std::countl_zero(x))
TREADLE_FUNCTION(int, __ffs, (unsigned x), x == 0 ? 0 : std::countr_zero(x) + 1)
TREADLE_FUNCTION(int, __ffsll, (unsigned long long x), x == 0 ? 0 : std::countr_zero(x) + 1)
TREADLE_FUNCTION(unsigned, __brev, (unsigned x), __builtin_bitreverse32(x))
TREADLE_FUNCTION(unsigned long long, __brevll, (unsigned long long x), __builtin_bitreverse64(x))
TREADLE_FUNCTION(unsigned, __umul24, (unsigned a, unsigned b), (a & 0xffffff) * (b & 0xffffff))
TREADLE_FUNCTION(int, __mul24, (int a, int b), bits_of(a << 8 >> 8) * (b << 8 >> 8))
TREADLE_FUNCTION(int, __mulhi, (int a, int b), high_product(a, b))
TREADLE_FUNCTION(unsigned, __umulhi, (unsigned a, unsigned b), high_product(a, b))
TREADLE_FUNCTION(long long, __mul64hi, (long long a, long long b), high_product(a, b))
TREADLE_FUNCTION(unsigned long long, __umul64hi, (unsigned long long a, unsigned long long b), high_product(a, b))
TREADLE_FUNCTION(unsigned, __sad, (int a, int b, unsigned sum), common::abs_diff(a, b) + sum)
TREADLE_FUNCTION(unsigned, __usad, (unsigned a, unsigned b, unsigned sum), common::abs_diff(a, b) + sum)
TREADLE_FUNCTION(int, __hadd, (int a, int b), common::hadd(a, b))
TREADLE_FUNCTION(int, __rhadd, (int a, int b), common::rhadd(a, b))
TREADLE_FUNCTION(unsigned, __uhadd, (unsigned a, unsigned b), common::hadd(a, b))
TREADLE_FUNCTION(unsigned, __urhadd, (unsigned a, unsigned b), common::rhadd(a, b))
TREADLE_FUNCTION(unsigned, __funnelshift_r, (unsigned low, unsigned high, unsigned n),
                 __builtin_elementwise_fshr(high, low, n))
TREADLE_FUNCTION(unsigned, __funnelshift_l, (unsigned low, unsigned high, unsigned n),
                 __builtin_elementwise_fshl(high, low, n))
TREADLE_FUNCTION(int, __dp4a, (char4 a, char4 b, int sum), dot4(a, b, sum))
TREADLE_FUNCTION(unsigned, __dp4a, (uchar4 a, uchar4 b, unsigned sum), dot4(a, b, sum))
TREADLE_FUNCTION(int, __dp4a, (int a, int b, int sum), builtin::treadle_dot4(a, b, sum, true, true))
TREADLE_FUNCTION(unsigned, __dp4a, (unsigned a, unsigned b, unsigned sum), builtin::treadle_dot4(a, b, sum, false, false))
    // clang-format on

    /// Each digit of `selector` picks one of the eight bytes.
    inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4)
    result |= (((selector & 4) != 0 ? high : low) >> 8 * (selector & 3) & 0xff) << 8 * i;
  return result;
}

#undef TREADLE_BOTH

}  // namespace treadle::dialects::cuda
