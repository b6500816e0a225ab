// The products of bytes that take four at a time.
#include <treadle/gemm/cpu_tiles.hpp>
#include <treadle/gemm/portable.hpp>

#include "product.hpp"
#include "thin.hpp"

using namespace treadle;
using namespace treadle::int8;

TREADLE_INSTANTIATE(treadle_int8_one_row, multiply_bytes<Thin<1>, uint32_t>);
TREADLE_INSTANTIATE(treadle_int8_few_rows, multiply_bytes<Thin<thin_rows>, uint32_t>);
TREADLE_INSTANTIATE(treadle_int8_cpu_tiles, multiply_bytes<gemm::CpuTiles, uint32_t>);
TREADLE_INSTANTIATE(treadle_int8_portable,
                    multiply_bytes<gemm::Portable<64, 64, gemm::SliceLoader, uint32_t>, uint32_t>);
