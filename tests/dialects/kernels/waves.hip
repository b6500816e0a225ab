#include <hip/hip_runtime.h>

__global__ void add_vectors(const float4* a, float4* b) {
  const int i = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
  b[i] += a[i] * 2.0F;
}

__global__ void __launch_bounds__(64) wave_sums(int lanes, int* values) {
  HIP_DYNAMIC_SHARED(int, staged)
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  int sum = staged[63 - threadIdx.x];
  for (int mask = (lanes != 0 ? lanes : warpSize) / 2; mask > 0; mask /= 2) sum += __shfl_xor(sum, mask);
  values[threadIdx.x] = sum + __popcll(__ballot(1));
}
