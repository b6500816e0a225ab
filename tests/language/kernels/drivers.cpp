// Code that a shader's printer, or the driver that compiles its text, is known to get wrong.
#include <bit>

#include <treadle/kernel.hpp>

#include "language/narrow.hpp"

using namespace treadle;

/// Two-byte swaps: by name, as a rotation, and as two loads that become one.
TREADLE_KERNEL TREADLE_UNCHECKED void swap_bytes(std::span<const uint16_t> in, std::span<uint16_t> out) {
  const uint32_t i = thread_id().x;
  const vec<uint8_t, 2> bytes = reinterpret_cast<const vec<uint8_t, 2>*>(in.data())[i];
  out[3 * i] = bytes.x << 8 | bytes.y;
  out[3 * i + 1] = __builtin_bswap16(in[i]);
  out[3 * i + 2] = std::rotl(in[i], 8);
}

/// Whether a product or a sum overflows, asked in several ways, beside a conversion to 64 bits.
TREADLE_KERNEL void overflows(std::span<const uint32_t> in, std::span<int64_t> out) {
  const uint32_t i = thread_id().x, a = in[2 * i], b = in[2 * i + 1];
  uint64_t wide = 0;
  uint16_t narrow = 0;
  int32_t sum = 0;
  const bool answers[] = {a != 0 && a * b / a != b, uint64_t{a + 1} * b > UINT32_MAX,
                          __builtin_mul_overflow(uint64_t{a} << 32, uint64_t{b}, &wide),
                          __builtin_mul_overflow(static_cast<uint16_t>(a), static_cast<uint16_t>(b), &narrow),
                          __builtin_add_overflow(static_cast<int32_t>(a), static_cast<int32_t>(b), &sum)};
  out[2 * i] = 0;
  for (const bool answer : answers) out[2 * i] = 10 * out[2 * i] + answer;
  out[2 * i + 1] = static_cast<int64_t>(static_cast<float>(b & 255) * -0x1p40F);
}

/// Applies `language::narrow_results` to each word.
TREADLE_KERNEL void narrow_numbers(std::span<const uint64_t> in, std::span<language::NarrowResults> out) {
  out[thread_id().x] = language::narrow_results(&in[thread_id().x]);
}

/// Each thread reads what another overwrites after the barrier.
TREADLE_KERNEL TREADLE_GROUP(256) void reverse(std::span<const uint32_t> in, std::span<uint32_t> out) {
  const uint32_t value = in[thread_id().x ^ 255];
  barrier();
  out[thread_id().x] = value;
}

/// The same by way of workgroup memory, where neighbouring threads store the bytes of one word.
TREADLE_KERNEL TREADLE_GROUP(256) void reverse_low_bytes(std::span<const uint32_t> in, std::span<uint32_t> out) {
  TREADLE_SHARED uint32_t words[64];
  const uint32_t local = local_id().x;
  reinterpret_cast<uint8_t*>(words)[255 - local] = in[thread_id().x];
  barrier();
  out[thread_id().x] = words[local / 4] >> local % 4 * 8 & 255;
}

/// Threads go round by different `continue`s, and must meet again before the next turn's barriers.
TREADLE_KERNEL TREADLE_GROUP(64) void pass_round(std::span<uint32_t> values, uint32_t turns) {
  TREADLE_SHARED uint32_t ring[64];
  const uint32_t local = local_id().x;
  uint32_t value = values[local], turn = 0;
  while (turn++ < turns) {
    ring[local] = value;
    barrier();
    value = ring[(local + 1) % 64];
    barrier();
    if (value % 3 == 0) continue;
    values[local] += value;
    if (value % 3 == 1) continue;
    value += turn;
  }
}

/// Scales the upper word of a product in a loop, where ptxas 13.0 would multiply the two constants together first.
TREADLE_KERNEL TREADLE_UNCHECKED void less_high_words(std::span<uint32_t> values, uint32_t m, uint32_t d) {
#pragma nounroll
  for (uint32_t i = thread_id().x; i < values.size(); i += 32)
    values[i] -= d * static_cast<uint32_t>(uint64_t{values[i]} * m >> 32);
}
