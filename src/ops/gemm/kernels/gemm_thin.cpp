// The kernels for products with few rows.
#include "thin.hpp"

TREADLE_INSTANTIATE(treadle_gemm_thin_f32, treadle::gemm::thin_kernels<float>());
TREADLE_INSTANTIATE(treadle_gemm_thin_f16, treadle::gemm::thin_kernels<treadle::f16>());
TREADLE_INSTANTIATE(treadle_gemm_thin_bf16, treadle::gemm::thin_kernels<treadle::bf16>());
