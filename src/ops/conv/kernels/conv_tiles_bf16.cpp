// Products of windows and weights of bf16.
#include "tiles.hpp"

TREADLE_INSTANTIATE(treadle_conv_bf16, treadle::conv::tile_kernels<treadle::bf16>());
TREADLE_INSTANTIATE(treadle_conv_bf16_f32, treadle::conv::tile_kernels<treadle::bf16, float>());
