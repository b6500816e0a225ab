#include "operands/values.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>

namespace treadle::tools {

using detail::Builtin;
using detail::with_type;

std::optional<Value> store_value(DType type, Value value, char* bytes) {
  return with_type(type, [&]<class T>(T) -> std::optional<Value> {
    if constexpr (std::is_integral_v<T>)
      if (value != std::trunc(value) || value < std::numeric_limits<T>::min() || value > std::numeric_limits<T>::max())
        return {};
    T converted = static_cast<Builtin<T>>(value);
    Value stored = static_cast<Builtin<T>>(converted);
    if (std::isinf(stored) && !std::isinf(value)) return {};
    std::memcpy(bytes, &converted, sizeof converted);
    return stored;
  });
}

std::optional<Value> parse_value(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  Value value = std::strtold(terminated.c_str(), &end);
  // One that is too large for any type must not pass for an infinity.
  if (errno == ERANGE && std::isinf(value)) value = std::copysign(std::numeric_limits<Value>::max(), value);
  return !text.empty() && end == terminated.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::string format_value(Value value) {
  const auto rounded = static_cast<double>(value);
  return rounded == value ? fmt::format("{}", rounded) : fmt::format("{:.20g}", value);
}

std::string format_value(DType type, Value value) {
  return with_type(type, [&]<class T>(T) { return fmt::format("{}", +static_cast<Builtin<T>>(value)); });
}

}  // namespace treadle::tools
