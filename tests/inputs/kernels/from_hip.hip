#include <hip/hip_runtime.h>

__global__ void from_hip(const float* x, float* y) {
  __shared__ float held[4];
  int i = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
  held[hipThreadIdx_x] = x[i];
  __syncthreads();
  y[i] += 10 * held[3 - hipThreadIdx_x];
}
