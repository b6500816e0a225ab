__global__ void cuda_rotate(int* values, bool waits) {
  extern __shared__ int ring[];
#line 100
  ring[threadIdx.x] = values[threadIdx.x];
  if (waits) __syncthreads();
  values[threadIdx.x] = ring[(threadIdx.x + 1) % blockDim.x];
}
