// The product on NV_cooperative_matrix2: the driver stages and schedules matrices as large as the tile.
#pragma once

#include <treadle/gemm/cooperative_matrix.hpp>

namespace treadle::gemm {

/// An operand as tensors, from the first row or column that a tile of `Extent` reads. Its rows must be aligned to 16
/// bytes.
template <class In, uint32_t Extent>
class TensorLoader {
 public:
  /// Loads that test edges are slow, so a tile that would cross one starts earlier, by `overlap()`.
  TensorLoader(Matrix<const In> matrix, uint32_t batch, uint32_t origin) {
    const Layout& layout = matrix.layout;
    // A row's last piece is read whole. The products of what lies past its end are never stored.
    const uint32_t end = layout.k_major ? layout.rows : (layout.columns + 7) / 8 * 8;
    const uint32_t first = std::min(origin, std::max(end, Extent) - Extent);
    overlap_ = origin - first;
    whole_ = end >= Extent;
    tensor_ = {matrix.address({batch, layout.k_major ? first : 0, layout.k_major ? 0 : first}),
               layout.k_major ? end - first : layout.rows, layout.k_major ? layout.columns : end - first,
               static_cast<uint32_t>(layout.stride)};
  }

  uint32_t overlap() const { return overlap_; }
  /// Whether the operand fills the tile.
  bool whole() const { return whole_; }

  /// Reads the slice at `k`.
  template <bool Transposed, bool Clamped>
  void load(auto& slice, bool k_major, uint32_t k) const {
    slice.template load<Transposed, Clamped>(tensor_, k_major ? 0 : k, k_major ? k : 0);
  }

 private:
  vulkan::Tensor<const In> tensor_;
  uint32_t overlap_;
  bool whole_;
};

/// A workgroup that sums its tile as one matrix.
struct CooperativeWorkgroup {
  static constexpr uint32_t threads = 256, resident = 1, tile_m = 128, tile_n = 256;

  template <class In>
  static void run(const Plan& plan, Matrix<const In> lhs, Matrix<const In> rhs, const auto& epilogue) {
    target::require(Feature::cooperative_matrix2);
    const Position corner = own_tile_corner(plan);
    const TensorLoader<In, tile_m> left(lhs, corner.batch, corner.row);
    const TensorLoader<In, tile_n> right(rhs, corner.batch, corner.column);
    Whole<float, TileRole::sum, tile_m, tile_n> sums;
    sums.clear();
    with_orientations(plan.lhs, plan.rhs, [&](auto left_k_major, auto right_k_major) {
      const auto accumulate = [&](auto clamped, uint32_t k) {
        Whole<In, TileRole::left, tile_m, depth> a;
        Whole<In, TileRole::right, depth, tile_n> b;
        left.template load<!left_k_major, clamped>(a, left_k_major, k);
        right.template load<right_k_major, clamped>(b, right_k_major, k);
        sums.accumulate(a, b);
      };
      const uint32_t end = left.whole() && right.whole() ? plan.k / (steps * depth) * (steps * depth) : 0;
#pragma nounroll
      for (uint32_t k = 0; k < end; k += steps * depth)
        ops::each<steps>([&](uint32_t step) { accumulate(std::false_type{}, k + step * depth); });
#pragma nounroll
      for (uint32_t k = end; k < plan.k; k += depth) accumulate(std::true_type{}, k);
    });

    // Eight spare floats shift each row of staged sums by eight banks.
    constexpr uint32_t slab = 16, stride = tile_n + 8;
    TREADLE_SHARED vulkan::Piece staging[slab * stride / 4];
    auto* staged = reinterpret_cast<float*>(staging);
#pragma nounroll
    for (uint32_t top = 0; top < tile_m && corner.row + top < plan.m; top += slab) {
      sums.store({staged, slab, tile_n, stride}, left.overlap() + top, right.overlap());
      vulkan::shared_barrier<vulkan::Scope::workgroup>();
      epilogue.template finish_staged<slab, tile_n, threads>({corner.batch, corner.row + top, corner.column}, staged,
                                                             stride, local_id().x);
      vulkan::shared_barrier<vulkan::Scope::workgroup>();
    }
  }

 private:
  /// The driver loads vectors only if a slice, of 24 KB, fits in the workgroup memory that the kernel leaves it. It
  /// overlaps loads with products only among the steps of one turn of a loop.
  static constexpr uint32_t depth = 32, steps = 8;

  template <class T, TileRole Role, uint32_t Rows, uint32_t Columns>
  using Whole = vulkan::CooperativeMatrix<T, Role, Rows, Columns, vulkan::Scope::workgroup>;
};

}  // namespace treadle::gemm
