// The product by plain multiplications and additions, for any device and type.
#pragma once

#include <treadle/gemm/bytes.hpp>
#include <treadle/gemm/epilogue.hpp>
#include <treadle/kernel/vulkan/cooperative_matrix.hpp>

namespace treadle::gemm {

/// Returns `parts[index]` by branches, so that a loop over an array held in registers need not be unrolled.
template <class Part, size_t Count>
Part pick(const std::array<Part, Count>& parts, uint32_t index) {
  Part part = parts[0];
#pragma unroll
  for (uint32_t i = 1; i < Count; ++i)
    if (index == i) part = parts[i];
  return part;
}

/// Writes a patch whose rows run along K into a slice, whose rows run across it.
template <size_t Rows, class In>
void stash_transposed(auto& slice, const Patch<In, Rows, 4>& patch, uint32_t k, uint32_t row, uint32_t row_step) {
  for_each_element<Rows, 4>(
      [&](uint32_t i, uint32_t j) { reinterpret_cast<ValueOf<In>*>(slice[k + j])[row + i * row_step] = patch[i][j]; });
}

/// Brings `Depth` x `Extent` slices of an operand into workgroup memory as values, by way of registers so that the
/// next slice is on its way while this one is multiplied.
template <class In, uint32_t Extent, uint32_t Depth, uint32_t Threads>
class SliceLoader {
 public:
  /// Four spare floats shift each row by four banks, which spreads a transposing store over all of them.
  using Slice = vec<ValueOf<In>, 4>[Depth][Extent / 4 + 1];

  /// `origin` is the tile's first row of the left operand, or its first column of the right one.
  SliceLoader(Matrix<const In> matrix, uint32_t batch, uint32_t origin, uint32_t thread) : matrix_(matrix) {
    const Layout& layout = matrix.layout;
    row_ = layout.k_major ? thread / (Depth / 4) : thread / (Extent / 4);
    quad_ = layout.k_major ? thread % (Depth / 4) : thread % (Extent / 4);
    start_ = layout.k_major ? Lattice{{batch, origin + row_, quad_ * 4}, k_major_step}
                            : Lattice{{batch, row_, origin + quad_ * 4}, k_minor_step};
    next_ = matrix.address(start_.first);
    advance_ = Depth * (layout.k_major ? 1 : layout.stride);
    if (matrix.template holds_vectors<pieces, 4>(start_))
      vector_end_ = (layout.k_major ? layout.columns : layout.rows) / Depth * Depth;
  }

  /// Starts reading the slice at `k`, which must follow the last one.
  void fetch(uint32_t k) {
    const bool vectors = k < vector_end_;
    const size_t distance = start_.row_step * matrix_.layout.stride;
    if (defers_edges()) {
      held_ = matrix_.template load_vectors<pieces, 4>(vectors ? next_ : matrix_.data - matrix_.layout.skew,
                                                       vectors ? distance : 0);
      next_ += advance_;
    } else if (vectors) {
      held_ = matrix_.template load_vectors<pieces, 4>(next_, distance);
      next_ += advance_;
    } else {
      fetch_elements(k);
    }
  }

  /// Writes the slice at `k`, which was the last fetched.
  void stash(Slice& slice, uint32_t k) {
    if (defers_edges() && k >= vector_end_) fetch_elements(k);
    if (matrix_.layout.k_major) {
      stash_transposed<pieces, In>(slice, held_, quad_ * 4, row_, k_major_step);
    } else {
#pragma unroll
      for (uint32_t i = 0; i < pieces; ++i) slice[row_ + i * k_minor_step][quad_] = vec_cast<ValueOf<In>>(held_[i]);
    }
  }

 private:
  /// NVIDIA's Vulkan driver waits for a load at the end of the branch that it is in. So there `fetch` always reads
  /// vectors, useless ones at an edge, and leaves that edge to `stash`.
  static bool defers_edges() { return target::has(Feature::vulkan); }

  void fetch_elements(uint32_t k) {
    Lattice where = start_;
    where.first.column += matrix_.layout.k_major ? k : 0;
    where.first.row += matrix_.layout.k_major ? 0 : k;
    held_ = matrix_.template load_elements<pieces, 4>(where);
  }

  static constexpr uint32_t pieces = Extent * Depth / 4 / Threads;
  static constexpr uint32_t k_major_step = Threads / (Depth / 4), k_minor_step = Threads / (Extent / 4);

  Matrix<const In> matrix_;
  uint32_t row_, quad_, vector_end_ = 0;
  Lattice start_;
  const In* next_;
  size_t advance_;
  Patch<In, pieces, 4> held_;
};

/// 16 x 16 threads, each summing a 4 x 4 patch of every 64 x 64 block of a `TileM` x `TileN` tile, or 8 x 8 of them
/// for a tile of 32 x 32. `Left` loads the left operand.
template <uint32_t TileM, uint32_t TileN, template <class, uint32_t, uint32_t, uint32_t> class Left = SliceLoader,
          class Value = float>
struct Portable {
  static constexpr uint32_t block = std::min(TileM, 64U), threads = block * block / 16;
  static constexpr uint32_t blocks_m = TileM / block, blocks_n = TileN / block;
  /// A multiprocessor has 256 registers for each thread of one group, and the sums take about half of a thread's.
  static constexpr uint32_t resident = blocks_m * blocks_n > 4 ? 1 : 2;
  static constexpr bool small = blocks_m * blocks_n == 1;
  /// Each thread fetches at least one vector of each slice; the small tile's slices fit the 16 KB that any device has.
  static constexpr uint32_t depth = small ? 1024 / block : 8, buffers = small ? 1 : 2;

  template <class In>
  static void run(const Plan& plan, const auto& lhs, Matrix<const In> rhs, const auto& epilogue) {
    // Larger tiles pay only where there are thousands of registers.
    if (!small && target::has(Feature::cpu)) target::require(Feature::cuda);
    if (block < 64) target::require(Feature::vulkan);
    using LeftLoader = Left<In, TileM, depth, threads>;
    using RightLoader = SliceLoader<In, TileN, depth, threads>;
    TREADLE_SHARED typename LeftLoader::Slice left_slices[buffers];
    TREADLE_SHARED typename RightLoader::Slice right_slices[buffers];

    const Position corner = own_tile_corner(plan);
    const uint32_t thread = local_id().x;
    // 32 neighbours cover 4 x 8 patches, and any four of them 2 x 2, which halves the cost of reading a slice.
    const uint32_t y = thread / block * 4 + thread / 16 % 2 * 2 + thread % 2;
    const uint32_t x = thread % block / 32 * 8 + thread / 2 % 8;
    LeftLoader left(lhs, corner.batch, corner.row, thread);
    RightLoader right(rhs, corner.batch, corner.column, thread);

    // A slice's last products wait for the next round, where they hide the delay of its first reads. All branches come
    // first in the loop, or LLVM would sink the products below them and keep every factor in a register until then.
    Sums sums{};
    Factors pending{};
    if (plan.k != 0) left.fetch(0), right.fetch(0);
    for (uint32_t k = 0, buffer = 0; k < plan.k; k += depth, buffer ^= buffers - 1) {
      if (buffers == 1) wait();
      left.stash(left_slices[buffer], k), right.stash(right_slices[buffer], k);
      left.fetch(k + depth), right.fetch(k + depth);
      wait();
#pragma unroll
      for (uint32_t step = 0; step < depth; ++step) {
        const Factors next{Matrix<Value>::template load_vectors<blocks_m, 4>(&left_slices[buffer][step][y].x, block),
                           Matrix<Value>::template load_vectors<blocks_n, 4>(&right_slices[buffer][step][x].x, block)};
        accumulate(sums, pending);
        pending = next;
      }
    }
    accumulate(sums, pending);

#pragma nounroll
    for (uint32_t i = 0; i < sums.size(); ++i) {
      const uint32_t row = corner.row + i / blocks_n * block + y * 4;
      const uint32_t column = corner.column + i % blocks_n * block + x * 4;
      epilogue.template finish<4, 4>({{corner.batch, row, column}}, pick(sums, i));
    }
  }

 private:
  using Sums = std::array<Patch<Value, 4, 4>, blocks_m * blocks_n>;
  struct Factors {
    Patch<Value, blocks_m, 4> left;
    Patch<Value, blocks_n, 4> right;
  };

  /// Vulkan's barrier would also wait for the slice that is on its way.
  static void wait() { target::has(Feature::vulkan) ? vulkan::shared_barrier<vulkan::Scope::workgroup>() : barrier(); }

  static void accumulate(Sums& sums, const Factors& factors) {
    for_each_element<blocks_m * 4, blocks_n * 4>([&](uint32_t i, uint32_t j) {
      // Going back along odd rows, each product shares a factor with the one before, which saves a register read.
      if (i % 2 == 1) j = blocks_n * 4 - 1 - j;
      Value& sum = sums[i / 4 * blocks_n + j / 4][i % 4][j % 4];
      sum = add_product(sum, factors.left[i / 4][i % 4], factors.right[j / 4][j % 4]);
    });
  }
};

}  // namespace treadle::gemm
