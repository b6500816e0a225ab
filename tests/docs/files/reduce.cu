template <class T, int Size>
__global__ void reduce(const T* in, T* out, int n) {
  extern __shared__ T part[];
  const int i = blockIdx.x * Size + threadIdx.x;
  part[threadIdx.x] = i < n ? in[i] : 0;
  for (int half = Size / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = part[0];
}

__global__ void flip(const float* in, float* out) {
  out[threadIdx.x * 16 + threadIdx.y] = in[threadIdx.y * 16 + threadIdx.x];
}
