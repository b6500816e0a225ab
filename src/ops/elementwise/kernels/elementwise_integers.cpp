// The built-in functions of integers, those of three inputs, and conversions between integers and floats.
#include "ops/elementwise/kernels/builtin.hpp"

namespace treadle::elementwise {

/// Arithmetic on words that hold signed or unsigned integers.
template <class Word>
struct Integers {
  static constexpr Word bits = 8 * sizeof(Word);
  /// The sign's bit, or zero if the integers are unsigned.
  Word sign;

  bool is_negative(Word x) const { return (x & sign) != 0; }
  bool less(Word x, Word y) const { return (x ^ sign) < (y ^ sign); }
  Word min(Word x, Word y) const { return less(x, y) ? x : y; }
  Word max(Word x, Word y) const { return less(x, y) ? y : x; }
  Word magnitude(Word x) const { return is_negative(x) ? -x : x; }

  Word shift_right(Word x, Word count) const {
    const Word fill = is_negative(x) ? ~Word{} : 0;
    return (count < bits ? (x ^ fill) >> count : 0) ^ fill;
  }

  /// A quotient or a remainder. Both are zero for a divisor of zero.
  Word divided(uint32_t step, Word x, Word y) const {
    const bool opposed = is_negative(x ^ y);
    const Word size = magnitude(x) / (y == 0 ? 1 : magnitude(y)), quotient = opposed ? -size : size;
    const Word rest = x - quotient * y;
    const bool rounds_down = step == code(Binary::floor_divide) || step == code(Binary::remainder);
    const Word whole = quotient - (rounds_down & opposed & (rest != 0));
    return y == 0 ? 0 : step == code(Binary::divide) || step == code(Binary::floor_divide) ? whole : x - whole * y;
  }

  /// A negative power is a fraction, and so zero, unless the base is 1 or -1.
  Word power(Word base, Word exponent) const {
    Word result = is_negative(exponent) && magnitude(base) != 1 ? 0 : 1;
    for (exponent = magnitude(exponent); exponent != 0; exponent >>= 1, base *= base)
      if (exponent & 1) result *= base;
    return result;
  }

  /// Rounds toward zero, into the range from `low` to `high`. NaN gives zero.
  Word from_float(float x, Word low, Word high) const {
    const bool negative = x < 0;
    const Word limit = negative ? -low : high;
    const float size = std::isnan(x) ? 0 : std::fabs(x);
    const Word whole = size < static_cast<float>(limit) ? static_cast<Word>(size) : limit;
    return negative ? -whole : whole;
  }

  float with_sign_of(Word x, float size) const { return is_negative(x) ? -size : size; }
};

template <class Word>
void integer_step(const Task& task, const Operands<Word, 3>& operands) {
  const Integers<Word> n{task.is_signed != 0 ? Word{1} << (Integers<Word>::bits - 1) : 0};
  const auto map = [&](auto step) { operands.map([&](Word x, Word y, Word) -> Word { return step(x, y); }); };
  using enum Binary;
  switch (task.code) {
    case code(add): return map([](Word x, Word y) { return x + y; });
    case code(subtract): return map([](Word x, Word y) { return x - y; });
    case code(multiply): return map([](Word x, Word y) { return x * y; });
    case code(prelu): return map([&](Word x, Word y) { return n.is_negative(x) ? x * y : x; });
    case code(minimum): return map([&](Word x, Word y) { return n.min(x, y); });
    case code(maximum): return map([&](Word x, Word y) { return n.max(x, y); });
    case code(equal): return map([](Word x, Word y) { return x == y; });
    case code(not_equal): return map([](Word x, Word y) { return x != y; });
    case code(less): return map([&](Word x, Word y) { return n.less(x, y); });
    case code(less_equal): return map([&](Word x, Word y) { return !n.less(y, x); });
    case code(bitwise_and): return map([](Word x, Word y) { return x & y; });
    case code(bitwise_or): return map([](Word x, Word y) { return x | y; });
    case code(bitwise_xor): return map([](Word x, Word y) { return x ^ y; });
    case code(bitwise_left_shift): return map([&](Word x, Word y) { return y < n.bits ? x << y : 0; });
    case code(bitwise_right_shift): return map([&](Word x, Word y) { return n.shift_right(x, y); });
    case code(Unary::abs): return map([&](Word x, Word) { return n.magnitude(x); });
    case code(Special::copy): return;
    case code(Special::where): return operands.map([](Word x, Word y, Word z) { return x != 0 ? y : z; });
    case code(Special::clip): return operands.map([&](Word x, Word y, Word z) { return n.min(n.max(x, y), z); });
    case code(Special::range): return operands.map([](Word x, Word y, Word z) { return y + x * z; });
    case code(Special::clip_float):
      return operands.map(
          [](Word x, Word y, Word z) { return as_word(least(greatest(as_float(x), as_float(y)), as_float(z))); });
    case code(Special::range_float):
      return operands.map(
          [](Word x, Word y, Word z) { return as_word(as_float(y) + static_cast<float>(x) * as_float(z)); });
    case code(Special::to_float):
      return map([&](Word x, Word) { return as_word(n.with_sign_of(x, static_cast<float>(n.magnitude(x)))); });
    case code(Special::from_float):
      return operands.map([&](Word x, Word y, Word z) { return n.from_float(as_float(x), y, z); });
    default:
      return operands.loop([&](Word x, Word y) -> Word {
        if (task.code == code(Special::to_odd_float))
          return as_word(n.with_sign_of(x, detail::round_to_odd(n.magnitude(x))));
        return task.code == code(pow) ? n.power(x, y) : n.divided(task.code, x, y);
      });
  }
}

}  // namespace treadle::elementwise

using namespace treadle::elementwise;
TREADLE_INSTANTIATE(treadle_integers_32, built_in<uint32_t, 3, integer_step<uint32_t>>);
TREADLE_INSTANTIATE(treadle_integers_64, built_in<uint64_t, 3, integer_step<uint64_t>>);
