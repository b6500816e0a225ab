// What the host knows of the softmax of whole rows. Fit for both sides.
#pragma once

#include <array>
#include <cstdint>

namespace treadle::reduce {

/// The elements that a thread holds in each of its kernels. The fewest that hold a row are the quickest.
inline constexpr std::array<uint32_t, 2> row_holdings{16, 32};

}  // namespace treadle::reduce
