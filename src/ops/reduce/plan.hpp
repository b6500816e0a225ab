// What the host tells the kernels of `Reduce`, `Softmax` and `Norm`.
#pragma once

#include <cstdint>

#include <treadle/dtype.hpp>
#include <treadle/ops/divider.hpp>

namespace treadle::reduce {

/// Every device allows a group this large, and several of them share a multiprocessor.
inline constexpr uint32_t group_threads = 256;

/// The largest cluster that CUDA promises.
inline constexpr uint32_t cluster_groups = 8;

/// How a kernel reads. On a GPU, a thread reads 16 bytes at a time or one element. On the CPU, a subgroup's lanes lie
/// along one line (`vectors`) or each has a line of its own (`elements`). The last two give a line to a cluster.
enum class Form : uint32_t { vectors, elements, cluster_vectors, cluster_elements };

/// The reads that a GPU's thread has in flight, and then keeps in registers. Memory needs 16 KB in flight from each
/// multiprocessor, and 1024 threads of 32 bytes give that even if half of them are computing. A transform's
/// threads also write and meet, so where they are `deep` they hold as many elements of 32 bits as of 16.
constexpr uint32_t held_reads(uint32_t read_bytes, bool deep) {
  return read_bytes == 16 ? 4 : read_bytes <= 2 || deep ? 16 : 8;
}

/// The vectors that the CPU keeps: with 16 lanes they fill the smallest first-level cache.
inline constexpr uint32_t cpu_held_reads = 512;

/// The lines along the middle axis of a tensor [outer, length, inner], and how threads share them.
///
/// A line is cut into parts, each for one team of threads. A team takes its part a stretch at a time: as much as it can
/// hold at once.
struct Lines {
  /// `outer * inner`.
  uint32_t count, length;
  ops::Divider inner;
  /// The input's strides along the first two axes. Other tensors are dense.
  uint64_t outer_stride, step;
  /// A team has `1 << team_bits` threads, `1 << spacing_bits` apart.
  uint32_t team_bits, spacing_bits;
  /// The lines of a group or, on the CPU, its busy subgroups.
  uint32_t per_group;
  uint32_t parts, part_length;
  /// The most reads of a stretch that any thread needs.
  uint32_t reads;
  /// How many groups further on a group prefetches; zero for none.
  uint32_t ahead;
};

/// What a launch does with lines whose every result depends on a summary of the whole line.
enum class Phase : uint32_t {
  /// Summarises, then writes.
  both,
  /// Stores each part's summary.
  summarize,
  /// Joins those, and writes.
  finish,
  /// Writes, from statistics that the caller gave.
  apply,
};

/// The room that a part's summary takes.
inline constexpr uint32_t summary_bytes = 16;

/// What a norm has for each element; or else whether it has parameters for each run of elements, or for a whole line.
enum class Parameters : uint32_t { weights, weights_and_biases, by_run, by_line };

/// What a norm does besides its lines.
struct Normalization {
  float epsilon;
  /// Whether the mean is taken off.
  bool centers;
  Parameters parameters;
  /// Element `i` of line `n` has parameter number `n % period * per_line + i / run`.
  ops::Divider period, run;
  uint32_t per_line;
};

/// How a reduction combines elements.
enum class Fold : uint32_t { sum, magnitudes, squares, product, greatest, position, log_sum_exp };

/// What it does to a finished sum.
enum class Ending : uint32_t { none, mean, root, log };

/// One pass of a reduction.
struct Pass {
  Fold fold;
  Ending ending;
  /// An element is widened to a `float` or an `int64_t`, whose bits become `(bits & keep) ^ flip`. That makes a search
  /// for the least into one for the greatest, and unsigned numbers into signed ones of the same order.
  uint64_t keep, flip;
  /// The bits of a number that no such element is below.
  uint64_t floor;
  /// The elements that a mean is of.
  uint64_t count;
  bool is_signed;
  /// All ones if the last of equal elements wins.
  uint32_t reversal;
  /// The type of the results.
  DType type;
};

}  // namespace treadle::reduce
