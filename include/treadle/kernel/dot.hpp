// The dot product of packed bytes, which many devices do in one instruction.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>

#include <treadle/kernel/builtins.hpp>
#include <treadle/vec.hpp>

namespace treadle {

/// `sum` plus the products of four pairs of bytes, each signed or not as its type says. The sum wraps, and never
/// saturates.
template <std::integral A, std::integral B>
  requires(sizeof(A) == 1 && sizeof(B) == 1)
int32_t dot4(vec<A, 4> a, vec<B, 4> b, int32_t sum = 0) {
  return static_cast<int32_t>(builtin::treadle_dot4(std::bit_cast<uint32_t>(a), std::bit_cast<uint32_t>(b),
                                                    static_cast<uint32_t>(sum), std::is_signed_v<A>,
                                                    std::is_signed_v<B>));
}

}  // namespace treadle
