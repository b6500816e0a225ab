// The library's kernels for f32 operands.
#include <treadle/gemm/kernel.hpp>

TREADLE_GEMM(treadle_gemm_f32, treadle::Activation, float);
