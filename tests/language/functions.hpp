// Every maths function with its bound, as docs/kernel-language.md states it. Kernels run these lists in float and
// double, and the host runs them for reference.
#pragma once

#include <cmath>
#include <complex>

namespace language {

/// Calls `visit(name, bound, result)`. The bound is in units in the last place.
template <class T>
void rounded_functions(T x, T y, auto visit) {
#define UNARY(name, bound) visit(#name, bound, std::name(x));
#define BINARY(name, bound) visit(#name, bound, std::name(x, y));
  // clang-format off
  UNARY(exp, 3) UNARY(exp2, 3) UNARY(expm1, 2) UNARY(log, 2) UNARY(log2, 3) UNARY(log10, 3) UNARY(log1p, 2)
  BINARY(pow, 1) UNARY(sqrt, 3) UNARY(cbrt, 1) BINARY(hypot, 3)
  UNARY(sin, 3) UNARY(cos, 3) UNARY(tan, 5) UNARY(asin, 4) UNARY(acos, 3) UNARY(atan, 3) BINARY(atan2, 3)
  UNARY(sinh, 3) UNARY(cosh, 2) UNARY(tanh, 4) UNARY(asinh, 3) UNARY(acosh, 4) UNARY(atanh, 4)
  UNARY(erf, 2) UNARY(erfc, 7) UNARY(lgamma, 8) UNARY(tgamma, 7)
  // clang-format on
}

/// Calls `visit(name, 0, result)` for the functions that have one right answer in `T`.
template <class T>
void exact_functions(T x, T y, auto visit) {
  // clang-format off
  UNARY(floor, 0) UNARY(ceil, 0) UNARY(trunc, 0) UNARY(round, 0) UNARY(rint, 0) UNARY(nearbyint, 0) UNARY(fabs, 0)
  UNARY(logb, 0) BINARY(fmod, 0) BINARY(remainder, 0) BINARY(fdim, 0) BINARY(nextafter, 0) BINARY(copysign, 0)
      // clang-format on
      const T bounded = std::fabs(y) < 4000 ? y : 1;
  visit("lround", 0, static_cast<T>(std::lround(bounded) + 1));
  visit("lrint", 0, static_cast<T>(std::lrint(bounded) + 1));
  visit("ldexp", 0, std::ldexp(x, static_cast<int>(bounded)));
  visit("scalbn", 0, std::scalbn(x, -static_cast<int>(bounded)));
  // Each C library has its own values for zero and NaN, and a cross-compiled host has another library than its kernels.
  const int power = std::ilogb(x), folded = power / 256 + power % 256;
  visit("ilogb", 0, static_cast<T>(x == 0 ? power == FP_ILOGB0 : std::isnan(x) ? power == FP_ILOGBNAN : folded));
  int exponent = 0;
  visit("frexp", 0, std::frexp(x, &exponent));
  visit("frexp's exponent", 0, static_cast<T>(std::isfinite(x) ? exponent : 0));
  T whole = 0;
  visit("modf", 0, std::modf(x, &whole));
  visit("modf's whole part", 0, whole);
  int quotient = 0;
  const bool defined = !std::isnan(std::remquo(x, y, &quotient));
  visit("remquo", 0, static_cast<T>(defined ? quotient % 8 : 0));
}
#undef UNARY
#undef BINARY

/// Calls `visit(name, bound, result)`. The bound is in units in the last place of the result's magnitude.
template <class T>
void complex_functions(std::complex<T> z, auto visit) {
#define COMPLEX(name) visit(#name, 8, std::complex<T>(std::name(z)));
  // clang-format off
  COMPLEX(abs) COMPLEX(arg) COMPLEX(exp) COMPLEX(log) COMPLEX(sqrt) COMPLEX(proj)
  COMPLEX(sin) COMPLEX(cos) COMPLEX(tan) COMPLEX(sinh) COMPLEX(cosh) COMPLEX(tanh)
  COMPLEX(asin) COMPLEX(acos) COMPLEX(atan) COMPLEX(asinh) COMPLEX(acosh) COMPLEX(atanh)
  // clang-format on
#undef COMPLEX
          visit("pow", 16, std::pow(z, std::complex<T>(0.75, -0.5)));
}

/// Enough results for any list.
inline constexpr unsigned function_slots = 64;

}  // namespace language
