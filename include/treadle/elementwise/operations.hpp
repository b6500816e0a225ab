// The functions that `Elementwise` has built in.
#pragma once

#include <cstdint>

// clang-format off
#define TREADLE_UNARY(X)                                                                                            \
  X(abs) X(negative) X(sign) X(square) X(floor) X(ceil) X(round) X(trunc) X(relu)                                   \
  X(bitwise_invert) X(logical_not) X(isnan) X(isinf) X(isfinite)                                                    \
  X(reciprocal) X(sqrt) X(rsqrt) X(exp) X(log) X(tanh) X(erf) X(sigmoid) X(silu) X(gelu) X(gelu_tanh)               \
  X(leaky_relu) X(thresholded_relu) X(hard_sigmoid) X(hard_swish)                                                   \
  X(expm1) X(log1p) X(log2) X(log10) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan)                                   \
  X(sinh) X(cosh) X(asinh) X(acosh) X(atanh) X(elu) X(selu) X(celu) X(softplus) X(softsign) X(mish) X(swish) X(shrink)

#define TREADLE_BINARY(X)                                                                                           \
  X(add) X(subtract) X(multiply) X(divide) X(true_divide) X(prelu) X(minimum) X(maximum)                            \
  X(equal) X(not_equal) X(less) X(less_equal) X(greater) X(greater_equal)                                           \
  X(logical_and) X(logical_or) X(logical_xor) X(bitwise_and) X(bitwise_or) X(bitwise_xor)                           \
  X(bitwise_left_shift) X(bitwise_right_shift) X(floor_divide) X(remainder) X(fmod) X(pow) X(atan2)
// clang-format on

namespace treadle {

#define TREADLE_ENUMERATOR(name) name,
/// A function of one number. docs/library/elementwise.md defines each.
enum class Unary : uint8_t { TREADLE_UNARY(TREADLE_ENUMERATOR) };
/// A function of two.
enum class Binary : uint8_t { TREADLE_BINARY(TREADLE_ENUMERATOR) };
#undef TREADLE_ENUMERATOR

#define TREADLE_NAME(name) #name,
/// Each function's name, indexed by its value.
inline constexpr const char* unary_names[] = {TREADLE_UNARY(TREADLE_NAME)};
inline constexpr const char* binary_names[] = {TREADLE_BINARY(TREADLE_NAME)};
#undef TREADLE_NAME

}  // namespace treadle
