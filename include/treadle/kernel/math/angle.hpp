// Takes whole quarter turns off an angle of any size.
#pragma once

#include <treadle/kernel/math/arithmetic.hpp>

namespace treadle::detail::math {

/// `quarters * pi / 2 + rest`, where only the last two bits of `quarters` count.
template <class T>
struct Angle {
  T rest;
  int quarters;
};

/// Two words of zeros, then the binary digits of 2 / pi: enough for the largest double.
inline constexpr uint32_t two_over_pi[] = {
    0x00000000, 0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041,
    0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c, 0xb129a73e,
    0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4, 0x9c845f8b, 0xbdf9283b,
    0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf, 0x27cb09b7, 0x4f463f66, 0x9e5fea2d,
    0x7527bac7, 0xebe5f17b, 0x3d0739f7, 0x8a5292ea, 0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab};

/// Reduces a finite `x` of at least one by Payne and Hanek's method: in integers, with just the digits of 2 / pi that
/// neither make whole turns nor vanish.
template <class T>
Angle<T> reduce_large_angle(T x) {
  // The mantissa, the bits that can cancel (30 for a float, 62 for a double) and a full result must fit.
  constexpr int words = is_float<T> ? 3 : 6;
  constexpr uint64_t hidden_bit = uint64_t{1} << fraction_bits<T>, word_mask = UINT32_MAX;
  const uint64_t mantissa = (to_bits(x) & (hidden_bit - 1)) | hidden_bit;
  // The digit that, times the mantissa's last bit, is worth two quarters. The mask shows that it is inside the table.
  const uint32_t first =
      ((static_cast<uint32_t>(to_bits(x) >> fraction_bits<T>) - bias<T>)&bias<T>)+62 - fraction_bits<T>;
  uint64_t product[words + 1]{}, carry = 0;
#pragma unroll
  for (int i = words - 1; i >= 0; --i) {
    const uint32_t* digit = two_over_pi + first / 32 + i;
    const uint64_t word = digit[0] << first % 32 | digit[1] >> 1 >> (31 - first % 32);
    const uint64_t low = word * (mantissa & word_mask) + (carry & word_mask);
    product[i] = low & word_mask;
    carry = word * (mantissa >> 32) + (low >> 32) + (carry >> 32);
  }
  // Two bits count quarters. The rest is a signed fraction of one, whose magnitude is then normalised.
  const uint64_t top = product[0] << 32 | product[1], next = product[2] << 32 | product[3];
  const uint64_t negative = -(top >> 61 & 1), high = (top << 2 | next >> 62) ^ negative, low = next << 2 ^ negative;
  const int zeros = __builtin_clzll(high | 1);
  const uint64_t fraction = high << zeros | low >> (64 - zeros);
  // The first `digits` bits, and the eleven after them.
  const T head = static_cast<Bits<T>>(fraction >> (64 - digits<T>));
  const T tail = static_cast<uint32_t>(fraction << digits<T> >> 53);
  const T rest = mad(head, half_pi<T>.high, mad(head, half_pi<T>.low, tail * (half_pi<T>.high / 2048))) *
                 power_of_two<T>(-digits<T> - zeros);
  return {negative != 0 ? -rest : rest, static_cast<int>((top >> 62) - negative)};
}

/// `x` less a whole number of quarter turns, each the sum of `parts`.
template <class T, class... Parts>
Angle<T> subtract_quarters(T x, Parts... parts) {
  const auto [k, quarters] = round_product(x, 1 / half_pi<T>.high);
  return {((x = mad(k, -parts, x)), ...), quarters};
}

/// The largest angle that `reduce_small_angle` takes. Without fusing, the count of quarters must multiply the parts
/// exactly.
template <class T>
T small_angle_limit() {
  return is_float<T> ? (fuses() ? 0x1p16F : 0x1p12F) : 0x1p20F;
}

inline Angle<float> reduce_small_angle(float x) {
  if (fuses()) return subtract_quarters(x, 0x1.921fb6p0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F);
  return subtract_quarters(x, 0x1.922p0F, -0x1.2aep-18F, -0x1.deap-31F, 0x1.184698p-44F);
}
inline Angle<double> reduce_small_angle(double x) {
  if (fuses()) return subtract_quarters(x, 0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fb8p-110);
  return subtract_quarters(x, 0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104);
}

/// Reduces `|x|`. The rest is NaN if `x` is not finite.
template <class T>
Angle<T> reduce_angle(T x) {
  x = abs(x);
  Angle<T> angle = reduce_small_angle(x);
  if (x > small_angle_limit<T>() && is_finite(x)) [[unlikely]]
    angle = reduce_large_angle(x);
  return angle;
}

}  // namespace treadle::detail::math
