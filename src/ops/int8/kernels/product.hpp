// The kernel of every product of bytes.
#pragma once

#include "int8_epilogue.hpp"

namespace treadle::int8 {

/// A `Schedule` of GEMM's, or one like them, multiplies elements of `In`: two or four bytes along K.
template <class Schedule, class In>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(Schedule::threads)
    TREADLE_RESIDENT(Schedule::resident) void multiply_bytes(const gemm::Plan& plan, std::span<const uint32_t> lhs,
                                                             std::span<const uint32_t> rhs, std::span<uint8_t> product,
                                                             const Terms& terms) {
  // Constants leave out the schedule's code for other layouts.
  const auto lines = [](std::span<const uint32_t> words, gemm::Layout layout) {
    layout.k_major = 1, layout.alignment = 16, layout.skew = 0;
    return gemm::Matrix<const In>{reinterpret_cast<const In*>(words.data()), layout};
  };
  Schedule::run(plan, lines(lhs, plan.lhs), lines(rhs, plan.rhs), Epilogue{{product.data(), plan.product}, terms});
}

}  // namespace treadle::int8
