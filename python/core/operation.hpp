// How a file in python/ gives an operation to Python. Nothing here includes Python's headers, which are slow to
// compile.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "core/conversions.hpp"

namespace treadle::python {

/// Runs `definitions` when the package is imported. Each file has one at namespace scope.
struct Registration {
  explicit Registration(void (*definitions)());
};

/// An operation with its types erased.
struct Definition {
  std::string signature, summary;
  /// The Python type of each parameter in `signature`, and of the result.
  std::vector<std::string> hints;
  std::string result_hint;
  bool has_out = false, has_variant = false;
  std::function<void(Invocation&)> run;
};

void add_operation(Definition definition);
void add_variants(Definition definition);

/// Whether the call supplies a parameter of this type, which then has no name in the signature.
template <class T>
concept Supplied = std::is_base_of_v<Family, T> || std::same_as<T, Commands> || std::same_as<T, Device> ||
                   std::same_as<T, Mode> || std::same_as<T, Out> || std::same_as<T, Variant>;

/// The value of a parameter of type `T`. `next` counts those that came from Python.
template <class T>
decltype(auto) argument(Invocation& call, size_t& next) {
  if constexpr (std::is_base_of_v<Family, T>)
    return *static_cast<const T*>(call.family(typeid(T), [](const Device& device, Mode mode) -> std::shared_ptr<void> {
      return std::make_shared<T>(device, mode);
    }));
  else if constexpr (std::same_as<T, Commands>)
    return call.commands();
  else if constexpr (std::same_as<T, Device>)
    return call.device();
  else if constexpr (std::same_as<T, Mode>)
    return call.mode();
  else if constexpr (std::same_as<T, Out>)
    return call.out();
  else if constexpr (std::same_as<T, Variant>)
    return call.variant();
  else
    return from_python<T>(call.value(next++));
}

/// Calls a function from within a braced list, whose elements, unlike a call's arguments, are evaluated in order.
template <class... Args>
struct InOrder {
  template <class Function>
  InOrder(Invocation& call, const Function& function, Args... args) {
    if constexpr (std::is_void_v<std::invoke_result_t<Function, Args...>>)
      function(std::forward<Args>(args)...), call.give_none();
    else
      to_python(call, function(std::forward<Args>(args)...));
  }
};

template <class Function, class Result, class... Args>
Definition describe(std::string_view signature, std::string_view summary, const Function& function,
                    Result (Function::*)(Args...) const) {
  Definition definition{std::string(signature), std::string(summary), {}, hint<Result>(true)};
  const auto note = [&]<class T>(T*) {
    if constexpr (!Supplied<T>) definition.hints.push_back(hint<T>(false));
    definition.has_out |= std::same_as<T, Out>;
    definition.has_variant |= std::same_as<T, Variant>;
  };
  (note(static_cast<std::remove_cvref_t<Args>*>(nullptr)), ...);
  definition.run = [function](Invocation& call) {
    [[maybe_unused]] size_t next = 0;
    InOrder<Args...>{call, function, argument<std::remove_cvref_t<Args>>(call, next)...};
  };
  return definition;
}

/// Defines a function of the package, or with a name such as "fft.rfft" of a module in it.
///
/// `signature` is Python's, as in "softmax(x, axis=-1)", and names the parameters of the lambda `function` in order,
/// leaving out those that are `Supplied`. Every operation also takes `device` and `deterministic`.
template <class Function>
void define(std::string_view signature, std::string_view summary, const Function& function) {
  add_operation(describe(signature, summary, function, &Function::operator()));
}

/// Defines what `treadle.variants(name, ...)` returns. `signature` may start with several names, parted by spaces.
template <class Function>
void define_variants(std::string_view signature, const Function& function) {
  add_variants(describe(signature, "", function, &Function::operator()));
}

}  // namespace treadle::python
