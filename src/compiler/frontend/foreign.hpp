// Reflection for code that another compiler has been through: it keeps symbols and sizes, and no types.
#pragma once

#include <string>
#include <vector>

#include <treadle/reflection.hpp>

namespace treadle::compiler {

/// A writable buffer of any elements.
TypeInfo untyped_buffer();

/// Any value of `size` bytes.
TypeInfo untyped_value(uint32_t size);

/// Each symbol's name in its source, such as `ns::fill<int>`. Overloads keep their symbols.
std::vector<std::string> kernel_names(const std::vector<std::string>& symbols);

}  // namespace treadle::compiler
