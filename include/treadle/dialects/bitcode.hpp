// What LLVM IR for NVPTX or SPIR calls. A function named `treadle_foreign_NAME` stands for the OpenCL function NAME, or
// for the intrinsic `llvm.NAME` with its dots as underscores.
#pragma once

#include <treadle/kernel.hpp>

namespace treadle::dialects {
extern "C" {

#define TREADLE_POSITION(nvvm, opencl, query, beyond)                            \
  uint32_t treadle_foreign_nvvm_read_ptx_sreg_##nvvm##_x() { return query().x; } \
  uint32_t treadle_foreign_nvvm_read_ptx_sreg_##nvvm##_y() { return query().y; } \
  uint32_t treadle_foreign_nvvm_read_ptx_sreg_##nvvm##_z() { return query().z; } \
  TREADLE_WORK_ITEM(opencl, query, beyond)
#define TREADLE_WORK_ITEM(opencl, query, beyond)                                             \
  uint64_t treadle_foreign_##opencl(uint32_t axis) {                                         \
    return axis == 0 ? query().x : axis == 1 ? query().y : axis == 2 ? query().z : (beyond); \
  }
// The passes know the rest of C's maths library by name. These they expect as intrinsics.
#define TREADLE_EXACT(name, parameters, ...)                                                     \
  float treadle_foreign_##name##f parameters(float) { return __builtin_##name##f(__VA_ARGS__); } \
  double treadle_foreign_##name parameters(double) { return __builtin_##name(__VA_ARGS__); }
#define TREADLE_ONE(T) (T x)
#define TREADLE_TWO(T) (T x, T y)
#define TREADLE_THREE(T) (T x, T y, T z)

// NOLINTBEGIN(misc-definitions-in-headers): the compiler reads this file by itself
TREADLE_POSITION(tid, get_local_id, local_id, 0)
TREADLE_POSITION(ctaid, get_group_id, group_id, 0)
TREADLE_POSITION(ntid, get_local_size, group_size, 1)
TREADLE_POSITION(nctaid, get_num_groups, group_count, 1)
TREADLE_WORK_ITEM(get_global_id, thread_id, 0)
TREADLE_WORK_ITEM(get_global_size, thread_count, 1)

TREADLE_EXACT(sqrt, TREADLE_ONE, x)
TREADLE_EXACT(fabs, TREADLE_ONE, x)
TREADLE_EXACT(floor, TREADLE_ONE, x)
TREADLE_EXACT(ceil, TREADLE_ONE, x)
TREADLE_EXACT(trunc, TREADLE_ONE, x)
TREADLE_EXACT(rint, TREADLE_ONE, x)
TREADLE_EXACT(fmin, TREADLE_TWO, x, y)
TREADLE_EXACT(fmax, TREADLE_TWO, x, y)
TREADLE_EXACT(copysign, TREADLE_TWO, x, y)
TREADLE_EXACT(fma, TREADLE_THREE, x, y, z)

void treadle_foreign_barrier(uint32_t) { barrier(); }
// A group has one barrier here, so its number is left out: all threads wait at each.
void treadle_foreign_nvvm_barrier_cta_sync_aligned_all(uint32_t) { barrier(); }
void treadle_foreign_nvvm_membar_cta() { group_fence(); }
void treadle_foreign_nvvm_membar_gl() { device_fence(); }
// NOLINTEND(misc-definitions-in-headers)
}
}  // namespace treadle::dialects
