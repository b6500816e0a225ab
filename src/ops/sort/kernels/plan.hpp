// What the host tells the kernels that sort and select.
#pragma once

#include <cstddef>
#include <cstdint>

#include <treadle/ops/divider.hpp>

namespace treadle::ops::sort {

/// How keys are ordered. Kernels move their bits unchanged, in words of 32 or 64 bits, and compare their codes.
struct Order {
  /// A float's sign bit and the bits of its infinity. For integers, no bit and every bit.
  uint64_t sign, infinity;
  /// The bits that are inverted last: all to descend, and a signed integer's sign.
  uint64_t flip;
  /// A key's size in memory.
  uint32_t bytes;

  /// An unsigned number of the key's size that orders as the key does. Both zeros have one code, and so do all NaNs.
  template <class Word>
  Word code(Word key) const {
    const auto top = static_cast<Word>(sign);
    const Word magnitude = key & ~top, number = (key & top) != 0 ? top - magnitude : top + magnitude;
    return (magnitude > static_cast<Word>(infinity) ? top + (top - 1) : number) ^ static_cast<Word>(flip);
  }
};

/// What moves with each key, as 32 bits.
enum class Cargo : uint32_t { none, positions, values };

/// Dense rows of keys, and what to make of them.
struct Plan {
  Order order;
  uint32_t rows, length;
  /// How many of each row's first keys are kept.
  uint32_t keep;
  Cargo cargo;
  /// Whether the cargo is written as 64 bits.
  bool widens;
  /// Whether tiles learn their places from each other while they run, so that all digits are counted at once.
  bool chained;
  /// The digit of this pass, and the bits in each.
  uint32_t digit, digit_bits;
  /// The keys that a workgroup takes, and how many take a row.
  uint32_t tile;
  Divider tiles;
  /// How many tiles further on a pass prefetches; zero for none.
  uint32_t ahead;
};

/// The threads of most workgroups: the most that every device has.
inline constexpr uint32_t threads = 256;

/// The keys that a workgroup merges: 8 KB, which with their positions fit the 16 KB that every device has.
constexpr uint32_t merge_tile(size_t word_bytes) { return 8192 / word_bytes; }

/// The shape of a radix sort's workgroup, which has a thread for each value of a digit.
struct Geometry {
  uint32_t digit_bits;
  /// The bytes that each thread stages in workgroup memory: whole keys, each with its cargo.
  uint32_t thread_bytes;

  constexpr uint32_t bins() const { return 1U << digit_bits; }
  constexpr uint32_t items(size_t word_bytes) const { return thread_bytes / (word_bytes + 4); }
};

/// For subgroups of 32 lanes and 48 KB of workgroup memory, and for any subgroups and 16 KB.
inline constexpr Geometry wide{8, 160}, narrow{7, 96};

/// The most keys that one core of a CPU keeps of a row. It orders them by comparing each with each.
inline constexpr uint32_t most_sifted = 512;

/// The neighbouring keys that top-k first judges by their best: two loads of a warp.
inline constexpr uint32_t bucket_size = 64;

}  // namespace treadle::ops::sort
