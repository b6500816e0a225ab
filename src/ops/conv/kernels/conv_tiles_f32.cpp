// Products of windows and weights of f32.
#include "tiles.hpp"

TREADLE_INSTANTIATE(treadle_conv_f32, treadle::conv::tile_kernels<float>());
