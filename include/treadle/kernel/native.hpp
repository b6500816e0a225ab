// Statements in a target's own language, for the primitives that C++ cannot express. Use them behind `target::has`.
//
//   native::emit<"cvt.rn.bf16x2.f32 $0, $2, $1;">(native::out(packed), native::in(low), native::in(high));
//
// `$N` stands for operand N, and `$$` for a dollar sign. An array operand expands to its elements with commas between.
// The text is PTX on CUDA and GLSL on Vulkan. A statement is never removed, repeated or reordered with another, nor
// with an access to memory that another thread or a pointer operand can reach.
//
// In GLSL a pointer is an address in a buffer, or an array of `uvec4`, a comma and an index; `$&N` is that array alone.
// A line may also be one of these:
//
//   #extension NAME     enables an extension
//   #global TEXT        a declaration at file scope, made once
//   #start TEXT         statements that every thread runs once, before the kernel's own
//   #variable TYPE      declares a variable and writes its handle to the one operand; `$&N` is a handle's variable
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include <treadle/kernel/builtins.hpp>

namespace treadle::native {

/// Text known at compile time.
template <size_t N>
struct Text {
  constexpr Text() = default;
  constexpr Text(const char (&text)[N]) { std::copy_n(text, N, chars); }
  char chars[N]{};
};

/// The two texts, joined.
template <size_t N, size_t M>
constexpr Text<N + M - 1> operator+(const Text<N>& a, const Text<M>& b) {
  Text<N + M - 1> joined;
  std::copy_n(b.chars, M, std::copy_n(a.chars, N - 1, joined.chars));
  return joined;
}

/// `Value` in decimal.
template <size_t Value>
constexpr auto number() {
  constexpr Text<2> last{{static_cast<char>('0' + Value % 10), '\0'}};
  if constexpr (Value < 10)
    return last;
  else
    return number<Value / 10>() + last;
}

/// `Count` values of type `T` that a statement reads ('<'), writes ('>') or does both to ('+').
template <char Direction, class T, size_t Count = 1>
struct Operand {
  static_assert(std::is_pointer_v<T> || (std::is_arithmetic_v<T> && sizeof(T) > 1),
                "an operand is a pointer, or a number of 16 bits or more");
  static constexpr char kind = std::is_pointer_v<T> ? 'p' : std::is_floating_point_v<T> ? 'f' : 'i';
  /// Direction, kind, width in bytes, then the count: "+f4128," for 128 floats.
  static constexpr auto signature =
      Text<3>{{Direction, kind, '\0'}} + number<sizeof(T)>() + number<Count>() + Text(",");
  const T* values;
};

/// An operand that the statement reads. In PTX a pointer is an address in its own state space: 32 bits for workgroup
/// memory, and generic for the kernel's arguments.
template <class T>
constexpr auto in(const T& value) {
  return Operand<'<', T>{&value};
}
template <class T, size_t N>
constexpr auto in(const std::array<T, N>& values) {
  return Operand<'<', T, N>{values.data()};
}

/// An operand that the statement writes.
template <class T>
constexpr auto out(T& value) {
  return Operand<'>', T>{&value};
}
template <class T, size_t N>
constexpr auto out(std::array<T, N>& values) {
  return Operand<'>', T, N>{values.data()};
}

/// An operand that the statement reads and writes.
template <class T>
constexpr auto inout(T& value) {
  return Operand<'+', T>{&value};
}
template <class T, size_t N>
constexpr auto inout(std::array<T, N>& values) {
  return Operand<'+', T, N>{values.data()};
}

/// Places `Statement` in the generated code.
template <Text Statement, class... Operands>
void emit(Operands... operands) {
  static constexpr auto signature = (Text("") + ... + Operands::signature);
  builtin::treadle_native(Statement.chars, signature.chars, operands.values...);
}

}  // namespace treadle::native
