// CUDA's maths, intrinsics and 16-bit numbers.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>

// As in the samples' helper_math.h.
inline __device__ float2 operator+(float2 a, float2 b) { return make_float2(a.x + b.x, a.y - b.y); }

__global__ void reals(float x, float* out) {
  float sine, cosine;
  __sincosf(x, &sine, &cosine);
  const float2 pair = make_float2(x, 1) + make_float2(2, x);
  const float results[] = {
      expf(x),   log(x), sqrtf(x), rsqrtf(x), powf(x, 2.5F),         erff(x),        sinpif(x), normcdff(x),
      __expf(x), sine,   cosine,   max(x, 1), fminf(x, CUDART_PI_F), __saturatef(x), pair.x,    pair.y};
  memcpy(out, results, sizeof(results));
}

__global__ void integers(unsigned x, int* out) {
  const int results[] = {__popc(x),
                         __clz(x),
                         __ffs(x),
                         int(__brev(x)),
                         __mul24(x, 3),
                         int(__umulhi(x, x)),
                         int(__byte_perm(x, 0xaabbccdd, 0x7140)),
                         __dp4a(int(x), 0x01020304, 5),
                         min(-3, int(x)),
                         __float2int_rn(x * 1e3F),
                         __float2int_rd(-1.5F),
                         int(__umul64hi(1ULL * x << 32, 1ULL << 36))};
  memcpy(out, results, sizeof(results));
}

__global__ void halves(const __half2* in, __half* out, __nv_bfloat16* brains, __half2* total) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const __half2 square = __hmul2(in[i], in[i]);
  out[i] = __hadd(square.x, hsqrt(__high2half(square)));
  brains[i] = __float2bfloat16(__low2float(in[i]));
  atomicAdd(total, in[i]);
}
