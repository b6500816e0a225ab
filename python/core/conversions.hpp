// The C++ types that operations take from Python and give back.
#pragma once

#include <array>
#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include <treadle/activation.hpp>

#include "core/invocation.hpp"

namespace treadle::python {

/// The strings that stand for an enumeration's values, in order and parted by spaces.
template <class Enum>
inline constexpr std::string_view choices{};
template <>
inline constexpr std::string_view choices<Activation> = "none relu gelu gelu_tanh silu sigmoid";

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <class... Args, template <class...> class Template>
inline constexpr bool is_a<Template<Args...>, Template> = true;

template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };
template <class T>
concept Text = std::same_as<T, std::string> || std::same_as<T, std::string_view>;
template <class T>
concept Sequence = !Text<T> && std::ranges::range<T>;
template <class T>
concept Integer = (std::integral<T> && !std::same_as<T, bool>) || std::same_as<T, Size>;

/// Whether a `std::variant` takes a value of this kind as its alternative `T`.
template <class T>
constexpr bool suits(Value::Kind kind) {
  using enum Value::Kind;
  if constexpr (std::same_as<T, std::monostate>) return kind == none;
  if constexpr (std::same_as<T, bool>) return kind == boolean;
  if constexpr (Integer<T>) return kind == integer;
  if constexpr (std::floating_point<T>) return kind == integer || kind == real;
  if constexpr (Text<T> || std::is_enum_v<T>) return kind == text;
  if constexpr (Sequence<T>) return kind == sequence || kind == integer;
  if constexpr (is_a<T, Param>) return kind == param;
  if constexpr (is_a<T, Handle>) return kind == handle;
  return kind == other || kind == none;
}

template <class T>
T from_python(const Value& value);

/// The first alternative that suits `value`, or else the last.
template <class Result, size_t Index = 0>
Result alternative_from(const Value& value) {
  using T = std::variant_alternative_t<Index, Result>;
  if constexpr (Index + 1 < std::variant_size_v<Result>)
    if (!suits<T>(value.kind())) return alternative_from<Result, Index + 1>(value);
  return Result(std::in_place_index<Index>, from_python<T>(value));
}

/// One number stands for a sequence of it alone, or for a `std::array` full of it.
template <class T>
T sequence_from(const Value& value) {
  using Element = std::ranges::range_value_t<T>;
  const bool lone =
      std::is_arithmetic_v<Element> && !suits<Tensor>(value.kind()) && value.kind() != Value::Kind::sequence;
  T result{};
  if constexpr (TupleLike<T>) {
    if (!lone) value.size(result.size());
    for (size_t i = 0; i < result.size(); ++i) result[i] = from_python<Element>(lone ? value : value[i]);
  } else {
    for (size_t i = 0, size = lone ? 1 : value.size(); i < size; ++i)
      result.push_back(from_python<Element>(lone ? value : value[i]));
  }
  return result;
}

template <class T>
T from_python(const Value& value) {
  if constexpr (std::same_as<T, Tensor>) {
    return value.tensor();
  } else if constexpr (std::same_as<T, Complex>) {
    return value.complex();
  } else if constexpr (std::same_as<T, Writable>) {
    return {value};
  } else if constexpr (std::same_as<T, std::monostate>) {
    return {};
  } else if constexpr (std::same_as<T, bool>) {
    return value.boolean();
  } else if constexpr (std::same_as<T, Size>) {
    return value.integer(0, INT64_MAX);
  } else if constexpr (std::integral<T>) {
    return value.integer(std::numeric_limits<T>::min(), std::min<uint64_t>(std::numeric_limits<T>::max(), INT64_MAX));
  } else if constexpr (std::floating_point<T>) {
    return value.real();
  } else if constexpr (std::same_as<T, std::string>) {
    return value.text();
  } else if constexpr (std::same_as<T, DType>) {
    return value.dtype();
  } else if constexpr (std::is_enum_v<T>) {
    static_assert(!choices<T>.empty(), "specialise `choices` for this enumeration");
    return static_cast<T>(value.choice(choices<T>));
  } else if constexpr (is_a<T, std::optional>) {
    return value.kind() == Value::Kind::none ? T() : T(from_python<typename T::value_type>(value));
  } else if constexpr (is_a<T, std::variant>) {
    return alternative_from<T>(value);
  } else if constexpr (is_a<T, Param>) {
    return static_cast<const T&>(value.param(dtype_of<decltype(T().get())>));
  } else if constexpr (is_a<T, Handle>) {
    using Object = typename decltype(T::object)::element_type;
    return T(std::static_pointer_cast<Object>(value.handle(typeid(Object))));
  } else {
    static_assert(Sequence<T>, "Python cannot give a parameter of this type");
    return sequence_from<T>(value);
  }
}

template <class T>
void to_python(Invocation& call, const T& value) {
  if constexpr (std::same_as<T, Complex>) {
    call.give_array(value, value.is_complex);
  } else if constexpr (std::is_base_of_v<Tensor, T>) {
    call.give_array(value, false);
  } else if constexpr (std::same_as<T, bool>) {
    call.give_boolean(value);
  } else if constexpr (Integer<T>) {
    call.give_integer(value);
  } else if constexpr (std::floating_point<T>) {
    call.give_real(value);
  } else if constexpr (Text<T>) {
    call.give_text(value);
  } else if constexpr (is_a<T, Handle>) {
    call.give_handle(value.object, typeid(typename decltype(T::object)::element_type));
  } else if constexpr (is_a<T, std::optional>) {
    value ? to_python(call, *value) : call.give_none();
  } else if constexpr (is_a<T, std::variant>) {
    std::visit([&](const auto& held) { to_python(call, held); }, value);
  } else if constexpr (Sequence<T>) {
    for (const auto& element : value) to_python(call, element);
    call.gather(std::size(value));
  } else {
    static_assert(TupleLike<T>, "Python cannot take a result of this type");
    std::apply([&](const auto&... element) { (to_python(call, element), ...); }, value);
    call.gather(std::tuple_size_v<T>);
  }
}

/// Python's `Literal` of the words in `names`.
std::string literal_hint(std::string_view names);
/// `parts` with `separator` between them.
std::string joined(std::initializer_list<std::string> parts, const char* separator);

/// The type in the stubs of a parameter or a result of type `T`.
template <class T>
std::string hint(bool result) {
  const auto each = [&]<template <class...> class Pack, class... Part>(Pack<Part...>*, const char* separator) {
    return joined({hint<Part>(result)...}, separator);
  };
  if constexpr (std::is_base_of_v<Tensor, T> || std::same_as<T, Writable>)
    return result ? "Array" : "ArrayLike";
  else if constexpr (std::is_void_v<T> || std::same_as<T, std::monostate>)
    return "None";
  else if constexpr (std::is_arithmetic_v<T> || Integer<T> || Text<T>)
    return Text<T> ? "str" : Integer<T> ? "int" : std::floating_point<T> ? "float" : "bool";
  else if constexpr (std::is_enum_v<T>)
    return std::same_as<T, DType> ? "DTypeLike" : literal_hint(choices<T>);
  else if constexpr (is_a<T, Param> || is_a<T, Handle>)
    return is_a<T, Param> ? "Param" : "Handle";
  else if constexpr (is_a<T, std::optional>)
    return joined({hint<typename T::value_type>(result), "None"}, " | ");
  else if constexpr (is_a<T, std::variant>)
    return result ? "Any" : each(static_cast<T*>(nullptr), " | ");
  else if constexpr (Sequence<T>) {
    using Element = std::ranges::range_value_t<T>;
    const std::string element = hint<Element>(result);
    if (result) return joined({"tuple[", element, ", ...]"}, "");
    return joined({std::is_arithmetic_v<Element> ? element + " | " : "", "Sequence[", element, "]"}, "");
  } else
    return joined({"tuple[", each(static_cast<T*>(nullptr), ", "), "]"}, "");
}

}  // namespace treadle::python
