// Printing from a kernel.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <treadle/float16.hpp>

namespace treadle {
namespace builtin {
/// `operands` has a letter for each value, as `bundle::Print` lists them, and then a newline if one is to be added.
extern "C" void treadle_debug_print(const char* format, const char* operands, ...);
}  // namespace builtin

namespace detail {

/// A value as its letter and the bits that stand for it.
template <char Letter, class Bits>
struct Printable {
  static constexpr char letter = Letter;
  Bits bits;
};

template <class T>
auto printable(T value) {
  if constexpr (std::is_enum_v<T>)
    return printable(+std::to_underlying(value));
  else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, char>)
    return Printable<std::is_same_v<T, bool> ? 'b' : 'c', int>{value};
  else if constexpr (std::is_integral_v<T> && sizeof(T) == 8)
    return Printable<std::is_signed_v<T> ? 'I' : 'U', T>{value};
  else if constexpr (std::is_integral_v<T>)
    return Printable<std::is_signed_v<T> ? 'i' : 'u', decltype(+value)>{+value};
  else if constexpr (std::is_same_v<T, double>)
    return Printable<'d', uint64_t>{std::bit_cast<uint64_t>(value)};
  else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, f16> || std::is_same_v<T, bf16>)
    return Printable<'f', uint32_t>{std::bit_cast<uint32_t>(static_cast<float>(value))};
  else if constexpr (std::is_same_v<T, const char*>)
    return Printable<'s', T>{value};
  else
    static_assert(false, "treadle::print takes numbers, bools, chars, enums and string literals");
}

template <char End, class... Values>
void print_ending(const char* format, Values... values) {
  static constexpr char operands[] = {Values::letter..., End, '\0'};
  builtin::treadle_debug_print(format, operands, values.bits...);
}

}  // namespace detail

/// Has the host print `format`, a literal, as `std::print` would, once the submission has finished.
template <class... Values>
void print(const char* format, Values... values) {
  detail::print_ending<'\0'>(format, detail::printable(values)...);
}

/// The same, and then a newline.
template <class... Values>
void println(const char* format, Values... values) {
  detail::print_ending<'\n'>(format, detail::printable(values)...);
}

}  // namespace treadle
