// A loop that the compiler unrolls.
#pragma once

#include <cstddef>
#include <cstdint>

namespace treadle::ops {

/// Calls `visit(i)` for each `i` under `Count`. Unlike `unrolled`, this is a loop until `visit` has been simplified,
/// which compiles sooner.
template <size_t Count>
void each(auto visit) {
#pragma unroll
  for (uint32_t i = 0; i < Count; ++i) visit(i);
}

}  // namespace treadle::ops
