// From compute capability 9.0, a kernel may be started while the one before it ends, if it waits for that one before it
// touches memory. This hides the microsecond that otherwise lies between two kernels.
#pragma once

#include <string>

namespace treadle::detail::cuda {

/// Treadle's own PTX with that wait at its start, unless the kernel has placed it itself.
std::string with_wait_for_earlier_kernel(std::string ptx);

}  // namespace treadle::detail::cuda
