// Quantised weights as they lie in panels.
#pragma once

#include <bit>

#include <treadle/gemm/matrix.hpp>
#include <treadle/kernel/cuda/overlap.hpp>
#include <treadle/ops/vectors.hpp>

#include "plans.hpp"

namespace treadle::gemm {

/// Weights of 4 or 8 bits.
template <uint32_t Bits>
struct Codes {
  static constexpr uint32_t bits = Bits, per_word = 32 / Bits;

  /// Code `i` of a word, without its bias. A GPU converts integers eight times more slowly than it adds, so the code
  /// is left where it lies and given the exponent that makes its lowest bit worth one.
  static float value(uint32_t word, uint32_t i) {
    const uint32_t shift = i * Bits % 16, half = i * Bits < 16 ? word : word >> 16;
    const uint32_t power = (127 + 23 - shift) << 23, mask = ((1U << Bits) - 1) << shift;
    // NVIDIA's Vulkan driver takes two instructions for two constants, so it is not told that no launch has a z.
    const uint32_t zero = target::has(Feature::vulkan) ? group_id().z : 0;
    return std::bit_cast<float>((half & mask) | (power + zero)) - (std::bit_cast<float>(power) + (1U << (Bits - 1)));
  }
};

/// A piece of K of a GPU's panel.
template <uint32_t Bits>
struct CodePiece {
  static constexpr uint32_t per_word = Codes<Bits>::per_word, count = thin_piece / per_word;
  Patch<uint32_t, count, gpu_panel> words;
  vec<f16, gpu_panel> scales;

  /// Reads number `piece`, counted through all panels.
  static CodePiece at(const std::byte* words, const f16* scales, size_t piece) {
    return {Matrix<uint32_t>::load_vectors<count, gpu_panel>(words_at(words, piece), gpu_panel),
            ops::load_vector<gpu_panel>(scales_at(scales, piece))};
  }
  static void prefetch(const std::byte* words, const f16* scales, size_t piece) {
    overlap::prefetch(words_at(words, piece)), overlap::prefetch(scales_at(scales, piece));
  }
  static const uint32_t* words_at(const std::byte* words, size_t piece) {
    return reinterpret_cast<const uint32_t*>(words) + piece * count * gpu_panel;
  }
  static const f16* scales_at(const f16* scales, size_t piece) {
    return scales + piece / (block_weights / thin_piece) * gpu_panel;
  }

  float code(uint32_t column, uint32_t k) const {
    return Codes<Bits>::value(words[k / per_word][column], k % per_word);
  }
  /// The weights of one column.
  template <class T>
  vec<T, thin_piece> decoded(uint32_t column) const {
    const float scale = scales[column];
    return make_vec<T, thin_piece>([&](uint32_t k) { return T(code(column, k) * scale); });
  }
};

}  // namespace treadle::gemm
