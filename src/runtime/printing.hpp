// From the log that kernels print into to the user's screen.
#pragma once

#include <cstdint>
#include <functional>

#include "runtime/backend.hpp"

namespace treadle::detail {

/// Prints what `log` holds, launch by launch and thread by thread. `program_of` is given `abi::Header::launch`.
void print_log(const abi::Log& log, const std::function<const Program&(uint32_t)>& program_of);

}  // namespace treadle::detail
