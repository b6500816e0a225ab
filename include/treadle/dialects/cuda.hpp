// What a CUDA or HIP file sees before its first line.
#pragma once
#pragma clang system_header

// The checks of libstdc++ name this even where they are switched off.
namespace std {
__attribute__((device)) void __glibcxx_assert_fail();
}

// Clang takes each function between these pragmas as fit for a device. So is anything `constexpr`. The headers in the
// gap declare exceptions and the heap, which must be the host's alone, as in those that the file goes on to include.
// clang-format off
#include <version>
#pragma clang force_cuda_host_device begin
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#pragma clang force_cuda_host_device end
#include <algorithm>
#include <exception>
#include <functional>
#include <new>
#include <optional>
#pragma clang force_cuda_host_device begin
#include <assert.h>
#include <cmath>
// CUDA files define a `lerp` of their own, so this header must not make the standard one global.
#define lerp fabs
#include <math.h>
#undef lerp
// clang-format on

#include <treadle/dialects/cuda/functions.hpp>
#include <treadle/dialects/cuda/host.hpp>
#include <treadle/dialects/cuda/memory.hpp>
#include <treadle/dialects/cuda/threads.hpp>
#include <treadle/dialects/cuda/vectors.hpp>
#include <treadle/dialects/cuda/warp.hpp>
#include <treadle/kernel/libc.hpp>
#pragma clang force_cuda_host_device end

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __device__
#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((annotate("treadle.bound", __VA_ARGS__)))

__device__ inline void* operator new(size_t, void* place) noexcept { return place; }
__device__ inline void operator delete(void*, void*) noexcept {}

#ifdef __HIPCC__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#endif

using namespace treadle::dialects::cuda;
