// The product of bytes on a CPU's matrix unit.
#include "ops/gemm/kernels/amx_tiles.hpp"
#include "product.hpp"

TREADLE_INSTANTIATE(treadle_int8_amx, treadle::int8::multiply_bytes<treadle::gemm::AmxTiles, uint32_t>);
