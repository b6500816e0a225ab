// What the host tells the kernels of `Recurrent`.
#pragma once

#include <array>
#include <cstdint>

#include <treadle/dtype.hpp>

namespace treadle::recurrent {

/// A GRU that resets its state before the product needs two rounds for each step. The others need one.
enum class Cell : uint32_t { rnn, gru, gru_in_two_rounds, lstm };

/// A gate's function, reduced to a few shapes.
struct Curve {
  /// `tanh` is `scale * tanh(slope * x)`, and `elu` is `scale * (exp(x) - 1)` under zero. `lines` is
  /// `slope * x + offset` above `threshold` and `scale * x` up to it, and `ramp` is that within 0 and 1.
  enum class Shape : uint32_t { sigmoid, tanh, elu, softsign, softplus, lines, ramp };
  Shape shape;
  float scale = 1, slope = 1, offset = 0, threshold = 0;
};

/// Kernels treat every cell as having an LSTM's four gates, each in its slot.
inline constexpr uint32_t slots = 4;

/// One layer.
struct Layer {
  Cell cell;
  DType type;
  uint32_t steps, batch, hidden, directions, gates;
  /// A bit for each direction that takes the last step first.
  uint32_t reversed;
  /// The strides of the input's projections [steps, batch, directions * gates * hidden], and of the output.
  uint64_t input_step, input_item, y_step, y_direction, y_item;
  /// The distance between the vectors that pass between rounds, each of which ends in zeros.
  uint32_t passed_pitch;
  float clip;
  bool input_forget;
  /// Three for each direction.
  std::array<Curve, 6> curves;

  /// A round multiplies a vector by the weights, and gives the next one.
  constexpr uint32_t rounds() const { return cell == Cell::gru_in_two_rounds ? 2 * steps : steps; }
  /// The gate in a slot; the first for a slot that has none.
  constexpr uint32_t gate_in(uint32_t slot) const {
    return cell == Cell::lstm ? slot : cell == Cell::rnn || slot == 0 ? 0 : slot - 1;
  }
};

/// What a unit carries between rounds: its state, and an LSTM's cell or a GRU's update gate.
struct Carried {
  float h, extra;
};

/// The portable kernel's threads, and the sequences that share each read of the weights: 16 sums fit any registers.
inline constexpr uint32_t step_threads = 128, step_items = 4;

/// The units whose weights lie side by side: a vector on the CPU, and 32 bytes on a GPU.
constexpr uint32_t tile_units(bool cpu) { return cpu ? 16 : 8; }

/// One launch of the portable kernel.
struct Rounds {
  uint32_t first, last;
  /// A group has `1 << width_bits` units.
  uint32_t width_bits;
  /// The type of the vector that passes between rounds.
  DType passed_type;
};

/// A thread of the resident kernel holds up to 12 chunks of each of four rows, which take 192 of its 255 registers. It
/// takes them two at a time.
inline constexpr uint32_t resident_threads = 256, chunk_depth = 4, resident_chunks = 12, chunk_step = 2;

/// The numbers of groups that may share all of a layer's units, and so take every round in one launch.
inline constexpr std::array<uint32_t, 3> resident_clusters{1, 4, 8};

/// One launch of the resident kernel.
struct Residence {
  uint32_t first, last;
  /// A team of `1 << slice_bits` threads has the gates of one unit, or four units of an RNN.
  uint32_t slice_bits, chunks;
  /// The units and sequences of a group.
  uint32_t units, items;
};

/// A cluster has eight groups of eight warps, and takes eight sequences: the columns of one `mma`. Each warp has eight
/// units, whose 32 gates are the rows of two.
inline constexpr uint32_t cluster_groups = 8, cluster_warps = 8, cluster_items = 8, warp_units = 8;

/// Its kernels are for up to 128, 256, 384 and 512 units.
inline constexpr uint32_t cluster_depth_step = 128, cluster_max_hidden = cluster_groups * cluster_warps * warp_units;

/// A group that takes one round by `mma` has eight units too, and a thread for each of them in 32 sequences. Its
/// weights take 64 registers of each thread.
inline constexpr uint32_t mma_warps = 8, mma_items = 32, mma_max_hidden = 1024;

/// The weights for this many units take 160 of a thread's 255 registers. The rest are in workgroup memory.
inline constexpr uint32_t register_depth = 320;

}  // namespace treadle::recurrent
