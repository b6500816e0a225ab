// Python's objects as the arguments of a user's kernel.
#pragma once

#include <treadle/arguments.hpp>

#include "core/call.hpp"

namespace treadle::python {

/// Gives `value` to `parameter`, by what reflection says of it. What does not suit raises an error with its name.
void set_argument(Call& call, Arguments& arguments, const TypeInfo& parameter, nb::handle value);

}  // namespace treadle::python
