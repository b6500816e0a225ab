// What the host and the kernels of `Int8Gemm` agree on.
#pragma once

#include <cstdint>

#include <treadle/ops/divider.hpp>

namespace treadle::int8 {

/// Each line of an operand, a row of the left one or a column of the right, is a run of whole pieces along K. A piece
/// is what a GPU's thread loads at once, and what the copy engine wants rows aligned to.
inline constexpr uint32_t piece_bytes = 16;

/// On the CPU, the threads that work on one line together, on neighbouring words: the lanes of the widest vector.
inline constexpr uint32_t cpu_team = 16;

/// The thin kernel's threads are the widest subgroup. Four columns give each enough loads in flight to hide memory.
inline constexpr uint32_t thin_threads = 64, thin_columns = 4, thin_rows = 4;

/// The threads of a group that prepares lines.
inline constexpr uint32_t line_threads = 128;

/// Lines to be summed, flipped between signed and unsigned, or padded with zeros.
struct LinePlan {
  uint64_t stride;
  /// `depth` counts bytes, without padding.
  uint32_t count, depth;
  /// Each line has two to this power of threads.
  uint32_t team_bits;
  /// The bits to flip in each word, after which the bytes are signed or not.
  uint32_t flip, is_signed;
  /// Nonzero if the lines are whole aligned pieces. Otherwise they are whole aligned words.
  uint32_t in_pieces;
};

/// One spatial axis of a convolution: tap `t` of output `o` reads input `o * stride + t * dilation - before`.
struct SweptAxis {
  ops::Divider outputs, taps;
  uint32_t inputs, stride, dilation, before;
};

/// A convolution of dense images whose channels come last.
struct Sweep {
  SweptAxis y, x;
  /// Those of one group.
  ops::Divider inputs, outputs;
  uint32_t groups;
  /// How many items, which are threads, each output pixel has.
  ops::Divider items;
};

}  // namespace treadle::int8
