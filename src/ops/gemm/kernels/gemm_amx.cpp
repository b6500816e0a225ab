// Products of bf16 on a CPU's matrix unit, which give bf16 or f32.
#include <treadle/gemm/kernel.hpp>

#include "amx_tiles.hpp"

TREADLE_INSTANTIATE(
    treadle_gemm_amx_bf16,
    treadle::gemm::multiply<treadle::gemm::AmxTiles, treadle::bf16, treadle::bf16, treadle::Activation>);
TREADLE_INSTANTIATE(treadle_gemm_amx_f32,
                    treadle::gemm::multiply<treadle::gemm::AmxTiles, treadle::bf16, float, treadle::Activation>);
