// The library's kernels for bf16 operands.
#include <treadle/gemm/kernel.hpp>

TREADLE_GEMM(treadle_gemm_bf16, treadle::Activation, treadle::bf16);
TREADLE_GEMM(treadle_gemm_bf16_f32, treadle::Activation, treadle::bf16, float);
