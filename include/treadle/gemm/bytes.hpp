// What lets GEMM's schedules multiply bytes, whose rows run along K. Tensor cores take two as one 16-bit element, and
// other devices four as one word.
#pragma once

#include <bit>
#include <concepts>

#include <treadle/kernel.hpp>
#include <treadle/kernel/cuda/sm90.hpp>

namespace treadle::gemm {

/// Two bytes of a product whose left operand is signed or not. The right one always is.
template <bool LeftSigned>
struct BytePair {
  /// How PTX spells the types of the sums and the operands.
  static constexpr auto types = LeftSigned ? native::Text(".s32.s8.s8") : native::Text(".s32.u8.s8");
  uint16_t bits;
};

template <class In>
concept PairOfBytes = std::same_as<In, BytePair<true>> || std::same_as<In, BytePair<false>>;

/// What an operand's elements are multiplied and summed as, without tensor cores.
template <class In>
using ValueOf = std::conditional_t<std::same_as<In, uint32_t>, uint32_t, float>;

/// `sum + left * right`.
inline float add_product(float sum, float left, float right) { return sum + left * right; }

/// `sum` plus the dot product of the unsigned bytes of `left` and the signed ones of `right`.
inline uint32_t add_product(uint32_t sum, uint32_t left, uint32_t right) {
  return dot4(std::bit_cast<vec<uint8_t, 4>>(left), std::bit_cast<vec<int8_t, 4>>(right), static_cast<int32_t>(sum));
}

}  // namespace treadle::gemm

// These products are those of 16-bit floats, but for `sums` holding the bits of integers.
namespace treadle::sm80 {

template <gemm::PairOfBytes T>
void mma(float* sums, const Fragment& left, const Fragment& right) {
  using native::Text;
#pragma unroll
  for (size_t half = 0; half < 2; ++half)
    native::emit<Text("mma.sync.aligned.m16n8k32.row.col") + T::types + Text(".s32 {$0}, {$1}, {$2}, {$0};")>(
        native::Operand<'+', float, 4>{sums + half * 4}, native::in(left),
        native::Operand<'<', uint32_t, 2>{right.data() + half * 2});
}

}  // namespace treadle::sm80

namespace treadle::sm90 {

template <gemm::PairOfBytes T, size_t Width, bool LeftKMajor, bool RightKMajor>
void start_product(float* sums, const Descriptors& left, const Descriptors& right, bool add) {
  using native::Text;
  static_assert(LeftKMajor && RightKMajor, "wgmma cannot transpose bytes");
  static constexpr auto head =
      Text("wgmma.mma_async.sync.aligned.m64n") + native::number<Width>() + Text("k32") + T::types + Text(" {$0}, ");
  start_steps<head, Text(", add"), Width>(sums, left, right, add);
}

}  // namespace treadle::sm90
