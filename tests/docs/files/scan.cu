// Each form of this kernel writes a number of its own.
__global__ void scan(unsigned* out) { out[threadIdx.x] = 1; }
