// The products of bytes on tensor cores.
#include <treadle/gemm/mma_sync.hpp>
#include <treadle/gemm/wgmma.hpp>

#include "cooperative_bytes.hpp"
#include "product.hpp"

using namespace treadle;
using namespace treadle::int8;
using gemm::BytePair;

/// For an unsigned left operand, and then a signed one.
template <class Schedule>
inline constexpr std::array by_sign{&multiply_bytes<Schedule, BytePair<false>>,
                                    &multiply_bytes<Schedule, BytePair<true>>};

TREADLE_INSTANTIATE(treadle_int8_wgmma, by_sign<gemm::Wgmma>);
TREADLE_INSTANTIATE(treadle_int8_mma_sync_medium, by_sign<gemm::MmaSync<128, 128, 4>>);
TREADLE_INSTANTIATE(treadle_int8_mma_sync_small, by_sign<gemm::MmaSync<64, 64, 1>>);
TREADLE_INSTANTIATE(treadle_int8_cooperative_large, multiply_bytes<CooperativeBytes<128, 4>, BytePair<true>>);
TREADLE_INSTANTIATE(treadle_int8_cooperative_small, multiply_bytes<CooperativeBytes<64, 2>, BytePair<true>>);
