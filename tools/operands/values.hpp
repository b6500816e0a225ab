// Numbers between text and a kernel's memory.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/scalars.hpp"

namespace treadle::tools {

using detail::load_value;
using detail::Scalar;
using detail::scalars_of;
using detail::Value;

/// Stores `value` as a `type`, rounding if that is a float, and returns what was stored. Stores nothing, and returns
/// nothing, if it is out of the type's range or is not whole and the type is.
std::optional<Value> store_value(DType type, Value value, char* bytes);

/// Reads a decimal or hexadecimal number, "true", "false", "inf" or "nan".
std::optional<Value> parse_value(std::string_view text);

/// The shortest text that reads back as the same value of `type`.
std::string format_value(DType type, Value value);

/// The same for a value of no known type.
std::string format_value(Value value);

}  // namespace treadle::tools
