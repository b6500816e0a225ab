__global__ void transpose(const float* in, float* out) {
  out[threadIdx.x * 8 + threadIdx.y] = in[threadIdx.y * 32 + threadIdx.x];
}

__global__ void ramp(float* out) { out[threadIdx.x] = threadIdx.x; }
