// The product on KHR_cooperative_matrix: slices go through registers into workgroup memory, and subgroups multiply
// them.
#pragma once

#include <algorithm>

#include <treadle/gemm/epilogue.hpp>
#include <treadle/kernel/vulkan/cooperative_matrix.hpp>
#include <treadle/ops/each.hpp>

namespace treadle::gemm {

/// A panel in workgroup memory for an operand's `Extent` x `Depth` slices, and one thread's place in it. Each of the
/// thread's reads fills a piece in `Rows` successive rows.
template <uint32_t Extent, uint32_t Depth, uint32_t Threads, uint32_t Rows = 1>
class PiecePanel {
 public:
  using Piece = vulkan::Piece;
  /// The pieces from one row of the panel to the next. An odd number puts eight rows in different banks.
  static constexpr uint32_t stride(bool k_major) { return across(k_major) + 1; }
  static constexpr uint32_t panel_pieces = std::max(Extent * stride(true), Depth* stride(false));
  static constexpr uint32_t reads = Extent * Depth / 8 / Threads / Rows;
  static_assert(reads * Rows * Threads * 8 == Extent * Depth, "the threads must divide a slice evenly");

  PiecePanel(bool k_major, uint32_t thread, Piece* panel)
      : row_(k_major ? thread / across(true) : thread / across(false)),
        piece_(k_major ? thread % across(true) : thread % across(false)),
        panel_(panel),
        own_(row_ * Rows * stride(k_major) + piece_) {}

  /// Where the panel holds step `k` of row or column `outer + more` of the tile. All are multiples of 8.
  const Piece* place(bool k_major, uint32_t k, uint32_t outer, uint32_t more) const {
    if (k_major) return panel_ + outer * stride(true) + (more * stride(true) + k / 8);
    return panel_ + outer / 8 + (k * stride(false) + more / 8);
  }

 protected:
  static constexpr uint32_t across(bool k_major) { return (k_major ? Depth : Extent) / 8; }
  static constexpr uint32_t row_step(bool k_major) {
    return k_major ? Threads / across(true) : Threads / across(false);
  }

  /// Writes what read number `i` gave for one of its rows.
  void put(bool k_major, uint32_t i, const Piece& piece, uint32_t row = 0) const {
    (panel_ + own_)[(i * row_step(k_major) * Rows + row) * stride(k_major)] = piece;
  }

  /// The place of this thread's first read in a slice.
  uint32_t row_, piece_;

 private:
  Piece* panel_;
  uint32_t own_;
};

/// Copies an operand's slices, as they are stored, into such a panel. The operand's rows must be aligned to 16 bytes,
/// and each of its matrices must hold fewer than 2^32 such pieces.
template <class In, uint32_t Extent, uint32_t Depth, uint32_t Threads>
class PieceLoader : public PiecePanel<Extent, Depth, Threads> {
  using Panel = PiecePanel<Extent, Depth, Threads>;
  using Piece = vulkan::Piece;
  using Panel::piece_, Panel::row_, Panel::row_step;

 public:
  /// `origin` is the tile's first row of the left operand, or its first column of the right one.
  PieceLoader(Matrix<const In> matrix, uint32_t batch, uint32_t origin, uint32_t thread, Piece* panel)
      : Panel(matrix.layout.k_major, thread, panel),
        layout_(matrix.layout),
        data_(reinterpret_cast<const Piece*>(matrix.address({batch, 0, 0}))) {
    // Past the tile's edge a thread repeats data, whose products are never stored.
    row_ += layout_.k_major ? origin : 0;
    piece_ = layout_.k_major ? piece_ : std::min(origin / 8 + piece_, (layout_.columns - 1) / 8);
  }

  /// Makes read number `i` of the slice at `k`, with zeros past the end of K.
  void fetch_last(uint32_t i, uint32_t k) { fetch(layout_.k_major, i, k), clear_outside(i, k); }

  /// The same with any data past the end of K. Indices of 32 bits take half as many registers as addresses.
  void fetch(bool k_major, uint32_t i, uint32_t k) {
    held_[i] = data_[row_of(k_major, i, k) * static_cast<uint32_t>(layout_.stride / 8) + piece_of(k_major, k)];
  }

  /// Writes what that read gave.
  void stash(bool k_major, uint32_t i) const { Panel::put(k_major, i, held_[i]); }

 protected:
  /// Where such a read lies, once it is brought inside the matrix.
  uint32_t row_of(bool k_major, uint32_t i, uint32_t k) const {
    return std::min(row_ + i * row_step(k_major) + (k_major ? 0 : k), layout_.rows - 1);
  }
  uint32_t piece_of(bool k_major, uint32_t k) const {
    return k_major ? std::min(piece_ + k / 8, (layout_.columns - 1) / 8) : piece_;
  }

  void clear_outside(uint32_t i, uint32_t k) {
    const bool k_major = layout_.k_major;
    const uint32_t piece = piece_ + (k_major ? k / 8 : 0), row = row_ + i * row_step(k_major) + (k_major ? 0 : k);
    const uint32_t inside = row < layout_.rows && piece * 8 < layout_.columns ? layout_.columns - piece * 8 : 0;
    ops::each<4>([&](uint32_t j) { held_[i][j] &= inside > 2 * j + 1 ? ~0U : inside > 2 * j ? 0xffff : 0; });
  }

  Layout layout_;
  const Piece* data_;
  std::array<Piece, Panel::reads> held_;
};

/// A `TileM` x `TileN` tile in parts of `Down` x `Across` matrices, each part summed by a subgroup. `Left` and
/// `Right` load the operands, in slices that are `Steps` matrices deep.
template <uint32_t TileM, uint32_t TileN, uint32_t Down, uint32_t Across,
          template <class, uint32_t, uint32_t, uint32_t> class Left = PieceLoader, class Sum = float,
          template <class, uint32_t, uint32_t, uint32_t> class Right = PieceLoader, uint32_t Steps = cooperative_steps>
struct CooperativeSubgroups {
  /// Either size of matrix gives each lane eight sums.
  static constexpr uint32_t threads = TileM * TileN / (Down * Across * 8), resident = 1;

  template <class In>
  static void run(const Plan& plan, const auto& lhs, Matrix<const In> rhs, const auto& epilogue) {
    run_as<In>(plan, lhs, rhs, epilogue);
  }

  /// The same for any operands that the loaders turn into elements of `In`.
  template <class In>
  static void run_as(const Plan& plan, const auto& lhs, const auto& rhs, const auto& epilogue) {
    if (!vulkan::with_matrix_side<In>([&](auto side) { run_with<side, In>(plan, lhs, rhs, epilogue); }))
      target::require(std::same_as<In, f16> ? Feature::cooperative_matrix : Feature::cooperative_bf16);
  }

  /// The same on matrices of `Side` x `Side` elements.
  template <uint32_t Side, class In>
  static void run_with(const Plan& plan, const auto& lhs, const auto& rhs, const auto& epilogue) {
    constexpr uint32_t lanes = vulkan::matrix_lanes<Side>, parts = threads / lanes, parts_m = TileM / (Down * Side);
    using LeftLoader = Left<In, TileM, Steps * Side, threads>;
    using RightLoader = Right<In, TileN, Steps * Side, threads>;
    // Eight spare floats shift each row of staged sums by eight banks.
    constexpr uint32_t staging_stride = Across * Side / 4 + 2, staging_pieces = Side * staging_stride;
    TREADLE_SHARED vulkan::Piece
        memory[std::max(LeftLoader::panel_pieces + RightLoader::panel_pieces, parts * staging_pieces)];
    static_assert(sizeof memory <= cooperative_shared_bytes(TileM, TileN, Side, Steps), "the host expects less memory");

    const Position corner = own_tile_corner(plan);
    const uint32_t part = subgroup::id() % parts, lane = subgroup::lane() % lanes;
    const uint32_t row = part % parts_m * Down * Side, column = part / parts_m * Across * Side;
    LeftLoader left(lhs, corner.batch, corner.row, part * lanes + lane, memory);
    RightLoader right(rhs, corner.batch, corner.column, part * lanes + lane, memory + LeftLoader::panel_pieces);
    vulkan::CooperativeMatrix<Sum, TileRole::sum, Side> sums[Down][Across];
    for_each_element<Down, Across>([&](uint32_t i, uint32_t j) { sums[i][j].clear(); });
    // The largest plain tile has no registers to spare for reads that pass from one turn of its loop to the next.
    constexpr bool stashes_last = Down * Across == 16 &&
                                  std::same_as<LeftLoader, PieceLoader<In, TileM, Steps * Side, threads>> &&
                                  std::same_as<RightLoader, PieceLoader<In, TileN, Steps * Side, threads>>;
    if (plan.k != 0) multiply<Side, In, stashes_last>(sums, plan.k, lhs.layout, rhs.layout, left, right, row, column);

    // A row of matrices at a time goes through workgroup memory, where its elements have known places.
    vulkan::Piece* staging = memory + part * staging_pieces;
#pragma nounroll
    for (uint32_t strip = 0; strip < Down; ++strip) {
      ops::each<Down>([&](uint32_t i) {
        if (i == strip)
          ops::each<Across>([&](uint32_t j) { sums[i][j].store(staging + j * Side / 4, staging_stride); });
      });
      vulkan::shared_barrier<vulkan::Scope::subgroup>();
      epilogue.template finish_staged<Side, Across * Side, lanes>(
          {corner.batch, corner.row + row + strip * Side, corner.column + column},
          reinterpret_cast<const float*>(staging), staging_stride * 4, lane);
      vulkan::shared_barrier<vulkan::Scope::subgroup>();
    }
  }

 private:
  /// The last slice, which alone may be ragged, goes first so that the loop tests no edges. Each turn reads the next
  /// slice with no branch, which would keep the driver from placing those reads among the products. That slice is
  /// written as the next turn starts or, if `StashesLast`, among the last products of this one.
  template <uint32_t Side, class In, bool StashesLast, class LeftLoader, class RightLoader>
  static void multiply(auto& sums, uint32_t end, const Layout& lhs, const Layout& rhs, LeftLoader& left,
                       RightLoader& right, uint32_t row, uint32_t column) {
    constexpr uint32_t depth = Steps * Side, left_reads = LeftLoader::reads, reads = left_reads + RightLoader::reads;
    // The drivers with small matrices run on a CPU, and take minutes to compile what is unrolled for a GPU.
    constexpr bool compact = Side < 16;
    // The rows of products among which the reads are dealt. A single row has too few, so its reads start at once.
    constexpr uint32_t shares = compact || Down == 1 ? 0 : StashesLast ? 1 : Steps * Down / 2;
    const uint32_t last = (end - 1) / depth * depth;
    const auto stash = [&](bool left_k_major, bool right_k_major) {
      ops::each<reads>([&](uint32_t i) {
        i < left_reads ? left.stash(left_k_major, i) : right.stash(right_k_major, i - left_reads);
      });
    };
    ops::each<reads>(
        [&](uint32_t i) { i < left_reads ? left.fetch_last(i, last) : right.fetch_last(i - left_reads, last); });
    if (StashesLast) stash(lhs.k_major, rhs.k_major), vulkan::shared_barrier<vulkan::Scope::workgroup>();
    const auto loop = [&](bool left_k_major, bool right_k_major) {
      vulkan::CooperativeMatrix<In, TileRole::left, Side> a[Down];
      vulkan::CooperativeMatrix<In, TileRole::right, Side> b[Across];
#pragma nounroll
      for (uint32_t k = 0; k <= last; k += depth) {
        const auto fetch = [&](uint32_t share) {
          ops::each<reads>([&](uint32_t i) {
            if (i * shares / reads == share)
              i < left_reads ? left.fetch(left_k_major, i, k) : right.fetch(right_k_major, i - left_reads, k);
          });
        };
        if (!StashesLast) stash(left_k_major, right_k_major);
        if constexpr (shares == 0) fetch(0);
        if (!StashesLast) vulkan::shared_barrier<vulkan::Scope::workgroup>();
#pragma unroll compact ? 1 : Steps
        for (uint32_t step = 0; step < Steps; ++step) {
          ops::each<Down>([&](uint32_t i) {
            a[i].load(left.place(left_k_major, step * Side, row, i * Side), left.stride(left_k_major), !left_k_major);
          });
          ops::each<Across>([&](uint32_t j) {
            b[j].load(right.place(right_k_major, step * Side, column, j * Side), right.stride(right_k_major),
                      right_k_major);
          });
          if (step + 1 == Steps) vulkan::shared_barrier<vulkan::Scope::workgroup>();
          ops::each<Down>([&](uint32_t i) {
            if constexpr (shares != 0) fetch(step * Down + i);
            ops::each<Across>([&](uint32_t j) { sums[i][j].accumulate(a[i], b[j]); });
          });
        }
        if (StashesLast) stash(left_k_major, right_k_major), vulkan::shared_barrier<vulkan::Scope::workgroup>();
      }
    };
    if constexpr (compact)
      loop(lhs.k_major, rhs.k_major);
    else
      with_orientations(lhs, rhs, loop);
  }
};

}  // namespace treadle::gemm
