// A check on an index that a kernel reads from its data.
#pragma once

#include <cstdint>

namespace treadle {
namespace builtin {
/// The compiler replaces this with a branch to the kernel's report of a fault.
extern "C" void treadle_check_index(bool valid, uint32_t position, int64_t value, uint32_t size, const char* name);
}  // namespace builtin

/// Unless `valid`, the thread ends here, and waiting on the submission throws `OutOfBounds` to say that `value`, found
/// at `name[position]`, is out of range for `size`. `name` is a literal. It works with `TREADLE_UNCHECKED` too.
inline void check_index(bool valid, const char* name, uint32_t position, int64_t value, uint32_t size) {
  builtin::treadle_check_index(valid, position, value, size, name);
}

}  // namespace treadle
