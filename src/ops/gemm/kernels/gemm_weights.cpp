// Converts weights between floats, ggml's blocks and panels. A block is an f16 scale and 32 codes: signed bytes, or 16
// bytes whose low halves hold the first 16 codes and whose high halves the rest, each raised by 8.
#include <cmath>

#include <treadle/reflection.hpp>

#include "codes.hpp"

namespace treadle::gemm {

/// Calls `visit` with the elements, of a float type, at `bytes`.
template <class Byte>
void with_floats(DType type, Byte* bytes, auto visit) {
  const auto as = [&]<class T>(T) {
    visit(reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(bytes));
  };
  type == DType::f32 ? as(float{}) : type == DType::f16 ? as(f16{}) : as(bf16{});
}

inline float read_float(DType type, std::span<const std::byte> values, size_t index) {
  float value = 0;
  with_floats(type, values.data(), [&](auto* floats) { value = floats[index]; });
  return value;
}

/// The 16-bit units in a block.
inline size_t block_units(uint32_t bits) { return 1 + bits * block_weights / 16; }

/// Code `i` of a block, raised by half of its range.
inline uint32_t raised_code(const uint16_t* block, uint32_t bits, uint32_t i) {
  if (bits == 8) return (block[1 + i / 2] >> (i % 2 * 8) & 0xff) ^ 0x80;
  return block[1 + i % 16 / 2] >> (i % 2 * 8 + i / 16 * 4) & 0xf;
}

/// One thread for each piece (x) of each of a GPU's panels (y). It writes rows along K.
template <uint32_t Bits>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(128) void unpack(std::span<const std::byte> words,
                                                                std::span<const f16> scales, uint32_t k, DType type,
                                                                std::span<std::byte> values) {
  const size_t own = thread_id().x, panel = thread_id().y;
  if (target::has(Feature::cpu) || own * thin_piece >= k) return;
  const auto piece = CodePiece<Bits>::at(words.data(), scales.data(), panel * (k / thin_piece) + own);
  with_floats(type, values.data(), [&]<class T>(T* floats) {
    ops::unrolled<gpu_panel>([&](uint32_t j) {
      ops::store_vector(floats + (panel * gpu_panel + j) * k + own * thin_piece, piece.template decoded<T>(j));
    });
  });
}

}  // namespace treadle::gemm

using treadle::DType, treadle::f16, treadle::thread_id, treadle::gemm::block_units, treadle::gemm::block_weights;

/// One thread for each block. The value of largest magnitude becomes the code -8 of 4 bits, or ±127 of 8.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_gemm_quantize(std::span<const std::byte> values, DType type,
                                                            uint32_t bits, std::span<uint16_t> blocks) {
#pragma clang fp contract(off)
  const size_t own = thread_id().x;
  const auto value = [&](uint32_t i) { return treadle::gemm::read_float(type, values, own * block_weights + i); };
  float largest = 0;
#pragma nounroll
  for (uint32_t i = 0; i < block_weights; ++i)
    if (const float x = value(i); std::fabs(x) > std::fabs(largest) || std::isnan(x)) largest = x;
  const float scale = bits == 8 ? std::fabs(largest) / 127 : largest / -8, inverse = scale != 0 ? 1 / scale : 0;
  uint16_t* block = &blocks[own * block_units(bits)];
  block[0] = f16(scale).bits;
#pragma nounroll
  for (uint32_t unit = 0; unit + 1 < block_units(bits); ++unit) {
    uint32_t codes = 0;
#pragma nounroll
    for (uint32_t place = 0; place < 16 / bits; ++place) {
      const float scaled = value(unit * 2 + (bits == 8 ? place : place / 2 + place % 2 * 16)) * inverse;
      const float code = bits == 8 ? std::round(scaled) : std::fmin(scaled + 8.5F, 15.0F);
      codes |= (static_cast<int32_t>(std::isfinite(code) ? code : 0) & 0xff) << place * bits;
    }
    block[1 + unit] = codes;
  }
}

/// One thread for each value.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_gemm_dequantize(std::span<const uint16_t> blocks, uint32_t bits,
                                                              DType type, std::span<std::byte> values) {
  const uint32_t own = thread_id().x;
  const uint16_t* block = &blocks[own / block_weights * block_units(bits)];
  const auto code =
      static_cast<int32_t>(treadle::gemm::raised_code(block, bits, own % block_weights) - (1 << (bits - 1)));
  const float value = static_cast<float>(code) * static_cast<float>(f16::from_bits(block[0]));
  treadle::gemm::with_floats(type, values.data(), [&](auto* floats) { floats[own] = value; });
}

/// One thread for each word (x) of each of the weights' rows (y), which go to panels of `width`.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_gemm_pack(std::span<const uint16_t> blocks, uint32_t bits, uint32_t k,
                                                        uint32_t width, std::span<uint32_t> words,
                                                        std::span<uint16_t> scales) {
  const uint32_t per_word = 32 / bits, first = thread_id().x * per_word, row = thread_id().y;
  const uint16_t* block = &blocks[(size_t{row} * k + first) / block_weights * block_units(bits)];
  uint32_t word = 0;
  for (uint32_t i = 0; i < per_word; ++i)
    word |= treadle::gemm::raised_code(block, bits, first % block_weights + i) << i * bits;
  const size_t place = size_t{row / width} * k + first;
  words[place * bits / 32 * width + row % width] = word;
  if (first % block_weights == 0) scales[place / block_weights * width + row % width] = block[0];
}

/// One thread for each element (x) of each row (y), which becomes f32.
TREADLE_KERNEL TREADLE_UNCHECKED void treadle_gemm_widen(std::span<const std::byte> values, DType type, uint64_t stride,
                                                         uint32_t length, std::span<float> wide) {
  const size_t column = thread_id().x, row = thread_id().y;
  wide[row * length + column] = treadle::gemm::read_float(type, values, row * stride + column);
}

TREADLE_INSTANTIATE(treadle_gemm_unpack, (std::array{&treadle::gemm::unpack<8>, &treadle::gemm::unpack<4>}));
