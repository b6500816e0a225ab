// From compute capability 9.0, a kernel may be started while the one before it runs, if it waits for that one before it
// touches memory. This hides the microseconds that otherwise lie between two kernels.
#pragma once

#include <string>

namespace treadle::detail::cuda {

/// Whether a kernel has marked where it admits the next. Otherwise it does so only after its own wait.
bool admits_itself(std::string_view ptx);

/// Treadle's own PTX with both steps at its start, or where the kernel has marked their places: see
/// treadle/kernel/cuda/overlap.hpp.
std::string with_overlap(std::string ptx);

}  // namespace treadle::detail::cuda
