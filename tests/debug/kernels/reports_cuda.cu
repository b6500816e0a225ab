#include <cassert>
#include <cstdio>

__global__ void cuda_report(const float* x) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  printf("%u: %5.2f %s %lld %c%%\n", i, x[i], i ? "later" : "first", -(1LL << 40), 'a' + i);
  if (i == 1) printf("end\n");
#line 100
  assert(x[i] > 0);
}
