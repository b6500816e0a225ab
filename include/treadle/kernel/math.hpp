// The one maths library of every target. The kernel compiler sends each call of a C function NAME from <cmath> or
// <complex> to `treadle_math_NAME`, so kernels never name anything here.
#pragma once

#ifdef TREADLE_COMPILER

// These come first, so that the pragma below leaves them alone.
#include <treadle/kernel/fast.hpp>
#include <treadle/kernel/target.hpp>

// The library counts on each rounding, and says with `mad` where one may be left out.
#pragma float_control(push)
#pragma clang fp contract(off)

#include <treadle/kernel/math/complex.hpp>
#include <treadle/kernel/math/exact.hpp>
#include <treadle/kernel/math/special.hpp>

#pragma float_control(pop)

// Defines the function `name` for double, and with the suffix f for float. Its parts may use that type as `T`.
#define TREADLE_MATH(Result, name, parameters, ...)                                  \
  namespace for_float {                                                              \
  extern "C" inline Result treadle_math_##name##f parameters { return __VA_ARGS__; } \
  }                                                                                  \
  namespace for_double {                                                             \
  extern "C" inline Result treadle_math_##name parameters { return __VA_ARGS__; }    \
  }
#define TREADLE_UNARY(name) TREADLE_MATH(T, name, (T x), name(x))
#define TREADLE_BINARY(name) TREADLE_MATH(T, name, (T x, T y), name(x, y))
#define TREADLE_COMPLEX(name) \
  TREADLE_MATH(C, name, (C z), __builtin_bit_cast(C, name(__builtin_bit_cast(Complex<T>, z))))

namespace treadle::detail::math {

namespace for_float {
using T = float;
__extension__ using C = _Complex float;
}  // namespace for_float
namespace for_double {
using T = double;
__extension__ using C = _Complex double;
}  // namespace for_double

// clang-format off
TREADLE_UNARY(exp) TREADLE_UNARY(exp2) TREADLE_UNARY(exp10) TREADLE_UNARY(expm1)
TREADLE_UNARY(log) TREADLE_UNARY(log2) TREADLE_UNARY(log10) TREADLE_UNARY(log1p)
TREADLE_BINARY(pow) TREADLE_UNARY(cbrt) TREADLE_BINARY(hypot)
TREADLE_UNARY(sin) TREADLE_UNARY(cos) TREADLE_UNARY(tan)
TREADLE_UNARY(asin) TREADLE_UNARY(acos) TREADLE_UNARY(atan) TREADLE_BINARY(atan2)
TREADLE_UNARY(sinh) TREADLE_UNARY(cosh) TREADLE_UNARY(tanh)
TREADLE_UNARY(asinh) TREADLE_UNARY(acosh) TREADLE_UNARY(atanh)
TREADLE_UNARY(erf) TREADLE_UNARY(erfc) TREADLE_UNARY(lgamma) TREADLE_UNARY(tgamma)
TREADLE_BINARY(fmod) TREADLE_BINARY(remainder) TREADLE_BINARY(fdim) TREADLE_BINARY(nextafter)
TREADLE_UNARY(round) TREADLE_UNARY(rint) TREADLE_UNARY(logb)

TREADLE_COMPLEX(cexp) TREADLE_COMPLEX(clog) TREADLE_COMPLEX(csqrt) TREADLE_COMPLEX(cproj)
TREADLE_COMPLEX(csin) TREADLE_COMPLEX(ccos) TREADLE_COMPLEX(ctan)
TREADLE_COMPLEX(casin) TREADLE_COMPLEX(cacos) TREADLE_COMPLEX(catan)
TREADLE_COMPLEX(csinh) TREADLE_COMPLEX(ccosh) TREADLE_COMPLEX(ctanh)
TREADLE_COMPLEX(casinh) TREADLE_COMPLEX(cacosh) TREADLE_COMPLEX(catanh)

TREADLE_MATH(T, nearbyint, (T x), rint(x))
TREADLE_MATH(long, lrint, (T x), static_cast<long>(rint(x)))
TREADLE_MATH(long, lround, (T x), static_cast<long>(round(x)))
TREADLE_MATH(long long, llrint, (T x), static_cast<long long>(rint(x)))
TREADLE_MATH(long long, llround, (T x), static_cast<long long>(round(x)))
TREADLE_MATH(int, ilogb, (T x), ilogb(x))
TREADLE_MATH(T, ldexp, (T x, int n), ldexp(x, n))
TREADLE_MATH(T, scalbn, (T x, int n), ldexp(x, n))
TREADLE_MATH(T, scalbln, (T x, long n), ldexp(x, n))
TREADLE_MATH(T, frexp, (T x, int* exponent), frexp(x, exponent))
TREADLE_MATH(T, modf, (T x, T* whole), modf(x, whole))
TREADLE_MATH(T, remquo, (T x, T y, int* quotient), remquo(x, y, quotient))
TREADLE_MATH(void, sincos, (T x, T* sine, T* cosine), sincos(x, sine, cosine))
TREADLE_MATH(T, cabs, (C z), hypot(__real__ z, __imag__ z))
TREADLE_MATH(T, carg, (C z), atan2(__imag__ z, __real__ z))
TREADLE_MATH(C, cpow, (C z, C w),
             __builtin_bit_cast(C, cpow(__builtin_bit_cast(Complex<T>, z), __builtin_bit_cast(Complex<T>, w))))
// clang-format on

}  // namespace treadle::detail::math

#undef TREADLE_COMPLEX
#undef TREADLE_BINARY
#undef TREADLE_UNARY
#undef TREADLE_MATH

#endif
