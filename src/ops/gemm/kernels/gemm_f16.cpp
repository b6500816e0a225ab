// The library's kernels for f16 operands.
#include <treadle/gemm/kernel.hpp>

TREADLE_GEMM(treadle_gemm_f16, treadle::Activation, treadle::f16);
TREADLE_GEMM(treadle_gemm_f16_f32, treadle::Activation, treadle::f16, float);
