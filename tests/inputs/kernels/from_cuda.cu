__global__ void from_cuda(const float* x, float* y) {
  __shared__ float held[4];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  held[threadIdx.x] = x[i];
  __syncthreads();
  y[i] += 10 * held[3 - threadIdx.x];
}
