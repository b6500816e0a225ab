// CUDA's positions, barriers and traps.
#pragma once

#include <treadle/dialects/cuda/vectors.hpp>
#include <treadle/kernel/group.hpp>

namespace treadle::dialects::cuda {

template <uint32_t (*Query)(uint32_t)>
struct Position {
  static unsigned get_x() { return Query(0); }
  static unsigned get_y() { return Query(1); }
  static unsigned get_z() { return Query(2); }
  __declspec(property(get = get_x)) unsigned x;
  __declspec(property(get = get_y)) unsigned y;
  __declspec(property(get = get_z)) unsigned z;
  operator uint3() const { return {x, y, z}; }
  operator dim3() const { return {x, y, z}; }
};

inline constexpr Position<builtin::treadle_local_id> threadIdx;
inline constexpr Position<builtin::treadle_group_id> blockIdx;
inline constexpr Position<builtin::treadle_group_size> blockDim;
inline constexpr Position<builtin::treadle_group_count> gridDim;

#ifdef __HIPCC__
#define hipThreadIdx_x (threadIdx.x)
#define hipThreadIdx_y (threadIdx.y)
#define hipThreadIdx_z (threadIdx.z)
#define hipBlockIdx_x (blockIdx.x)
#define hipBlockIdx_y (blockIdx.y)
#define hipBlockIdx_z (blockIdx.z)
#define hipBlockDim_x (blockDim.x)
#define hipBlockDim_y (blockDim.y)
#define hipBlockDim_z (blockDim.z)
#define hipGridDim_x (gridDim.x)
#define hipGridDim_y (gridDim.y)
#define hipGridDim_z (gridDim.z)
#endif

// Clang has a builtin of this name, which is for NVIDIA's devices alone.
#define __syncthreads ::treadle::barrier
inline int __syncthreads_count(int condition) { return group::sum(int{condition != 0}); }
inline int __syncthreads_or(int condition) { return __syncthreads_count(condition) != 0; }
inline int __syncthreads_and(int condition) { return __syncthreads_count(!condition) == 0; }

inline void __threadfence_block() { group_fence(); }
inline void __threadfence() { device_fence(); }
inline void __threadfence_system() { device_fence(); }
inline void __nanosleep(unsigned) {}

/// Ends the launch with a fault. A failed bounds check is the one way to tell the host, and it shows the array's name.
#define TREADLE_FAULT(name)                  \
  do {                                       \
    volatile int name[1];                    \
    static_cast<volatile int*>(name)[1] = 0; \
  } while (false)

/// The compiler replaces this with the report of a failed assertion.
extern "C" [[noreturn]] void treadle_fail_assertion(const char* condition);
inline void __trap() { treadle_fail_assertion("__trap()"); }

}  // namespace treadle::dialects::cuda
