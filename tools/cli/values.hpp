// Numbers between text and a kernel's memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <treadle/reflection.hpp>

namespace treadle::tools {

/// A number of any `DType`, held exactly: every 64-bit integer and every double fits.
using Value = long double;

/// One number inside a struct or an array.
struct Scalar {
  DType type;
  size_t offset;
};

/// The numbers that make up a type without spans, in order.
std::vector<Scalar> scalars_of(const TypeInfo& type);

/// Reads a number of `type` from `bytes`.
Value load_value(DType type, const char* bytes);

/// Stores `value` as a `type`, rounding if that is a float, and returns what was stored. Stores nothing, and returns
/// nothing, if it is out of the type's range or is not whole and the type is.
std::optional<Value> store_value(DType type, Value value, char* bytes);

/// Reads a decimal or hexadecimal number, "true", "false", "inf" or "nan".
std::optional<Value> parse_value(std::string_view text);

/// The shortest text that reads back as the same value of `type`.
std::string format_value(DType type, Value value);

}  // namespace treadle::tools
