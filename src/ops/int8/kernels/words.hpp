// Bytes that are worked on a word at a time.
#pragma once

#include <treadle/gemm/bytes.hpp>

#include "int8_plan.hpp"

namespace treadle::int8 {

/// A one, and the top bit, in each byte.
inline constexpr uint32_t ones = 0x01010101, tops = 0x80808080;

/// Calls `visit` with the `vec` of words that a thread loads at once: a piece, or on the CPU, whose threads are the
/// lanes of a vector, one word.
void with_load_type(auto visit) {
  target::has(Feature::cpu) ? visit(vec<uint32_t, 1>{}) : visit(vec<uint32_t, piece_bytes / 4>{});
}

}  // namespace treadle::int8
