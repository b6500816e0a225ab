// What kernels for a CPU share. A subgroup is one vector there.
#pragma once

#include <bit>

#include <treadle/gemm/matrix.hpp>
#include <treadle/kernel/native.hpp>

namespace treadle::gemm {

/// Swaps the roles of lane and index in a square of values, by exchanging ever smaller blocks across its diagonal.
template <uint32_t Lanes, class Value>
void transpose_lanes(vec<Value, Lanes>& square) {
  const uint32_t lane = subgroup::lane();
  for_each_element<std::countr_zero(Lanes), Lanes>([&](uint32_t round, uint32_t i) {
    const uint32_t bit = 1U << round;
    if ((i & bit) != 0) return;
    const Value from_low = subgroup::shuffle_xor(square[i], bit),
                from_high = subgroup::shuffle_xor(square[i | bit], bit);
    square[i] = (lane & bit) != 0 ? from_high : square[i];
    square[i | bit] = (lane & bit) != 0 ? square[i | bit] : from_low;
  });
}

/// Starts bringing a buffer's element to the second-level cache, or a thread's own to the first.
/// The address need not be valid.
template <class T>
void prefetch(const T* element) {
  native::emit<"prefetch $0">(native::in(element));
}

}  // namespace treadle::gemm
