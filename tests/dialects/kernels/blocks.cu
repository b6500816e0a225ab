// CUDA's indices, memory and atomics, in a file that has host code too.
#include <assert.h>
#include <cuda_runtime.h>

__global__ void saxpy(int n, float a, const float* __restrict__ x, float* y) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) y[i] += a * x[i];
}

__global__ void transpose(const int* in, int* out, int width) {
  __shared__ int tile[8][9];
  tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 8 + threadIdx.y) * width + blockIdx.x * 8 + threadIdx.x];
  __syncthreads();
  out[(blockIdx.x * 8 + threadIdx.y) * gridDim.y * 8 + blockIdx.y * 8 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

extern __shared__ unsigned words[];

// What is written under one name is read under another.
__global__ void reverse(float* values) {
  extern __shared__ float numbers[];
  float* own = values + blockIdx.x * blockDim.x;
  numbers[threadIdx.x] = own[threadIdx.x];
  __syncthreads();
  own[threadIdx.x] = __uint_as_float(words[blockDim.x - 1 - threadIdx.x]);
}

template <class T, int Times>
__global__ void __launch_bounds__(96) scale(T* values) {
  values[blockIdx.x * 96 + threadIdx.x] *= Times;
}

// Nothing says how large this kernel's block is.
__global__ void number_blocks(int* out) { out[blockIdx.x] = blockDim.x; }

__global__ void __launch_bounds__(64) tally(const int* in, int* ints, unsigned* turns, float* sum) {
  __shared__ int evens;
  if (threadIdx.x == 0) evens = 0;
  const int value = in[blockIdx.x * blockDim.x + threadIdx.x], negatives = __syncthreads_count(value < 0);
  if (value % 2 == 0) atomicAdd(&evens, 1);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&ints[0], evens), atomicSub(&ints[1], negatives);
  atomicMin(&ints[2], value);
  atomicMax(&ints[3], value);
  atomicXor(&ints[4], value);
  if (atomicCAS(&ints[5], 0, 7) == 0) atomicExch(&ints[6], 9);
  atomicInc(&turns[0], 9);
  atomicDec(&turns[1], 9);
  atomicAdd(sum, value);
}

struct Rows {
  int count;
  const float4* items;
  float3* results;
};
__constant__ float weights[4];
__constant__ float bias;
__device__ unsigned visits = 0;
__device__ float signs[2] = {1, -1};

__device__ float weigh(float4 v) { return v.x * weights[0] + v.y * weights[1] + v.z * weights[2] + v.w * weights[3]; }

__global__ void weigh_rows(Rows rows) {
  const int i = threadIdx.x + blockIdx.x * blockDim.x;
  if (i >= rows.count) return;
  rows.results[i] = make_float3(weigh(__ldg(rows.items + i)), bias, signs[i % 2]);
  atomicAdd(&visits, 1);
}

__global__ void insist(const int* values) { assert(values[blockIdx.x * blockDim.x + threadIdx.x] > 0); }

__global__ void with_ptx(unsigned* values) {
  unsigned& own = values[blockIdx.x * blockDim.x + threadIdx.x];
  unsigned value = own, ones;
  asm("popc.b32 %1, %0; mad.lo.u32 %0, %0, %2, %3;" : "+r"(value), "=r"(ones) : "n"(100), "r"(1000));
  own = value + ones;
}

cudaError_t run(int n, const float* x, float* y, cudaStream_t stream) {
  saxpy<<<(n + 255) / 256, 256, 0, stream>>>(n, 2, x, y);
  return cudaDeviceSynchronize();
}
