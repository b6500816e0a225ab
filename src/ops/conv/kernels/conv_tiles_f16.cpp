// Products of windows and weights of f16.
#include "tiles.hpp"

TREADLE_INSTANTIATE(treadle_conv_f16, treadle::conv::tile_kernels<treadle::f16>());
TREADLE_INSTANTIATE(treadle_conv_f16_f32, treadle::conv::tile_kernels<treadle::f16, float>());
