// The kernels on cooperative matrices that only the library has: tiles that are not square, operands that are not
// aligned, and quantised weights that are decoded on their way into workgroup memory.
#include <treadle/gemm/cooperative_matrix.hpp>

#include "codes.hpp"
#include "either_epilogue.hpp"

namespace treadle::gemm {

/// In place of `PieceLoader`, for rows at any alignment. It reads the two aligned pieces that hold each one. A matrix
/// must span fewer than 2^31 elements.
template <class In, uint32_t Extent, uint32_t Depth, uint32_t Threads>
class SkewedLoader : public PieceLoader<In, Extent, Depth, Threads> {
  using Base = PieceLoader<In, Extent, Depth, Threads>;
  using Base::data_, Base::held_, Base::layout_;
  using Piece = vulkan::Piece;

 public:
  SkewedLoader(Matrix<const In> matrix, uint32_t batch, uint32_t origin, uint32_t thread, Piece* panel)
      : Base(matrix, batch, origin, thread, panel) {
    const uint64_t first = layout_.skew + batch * layout_.batch_stride;
    data_ = reinterpret_cast<const Piece*>(matrix.data - layout_.skew) + first / 8;
    skew_ = first % 8;
    last_ = element(layout_.rows - 1, layout_.columns - 1) / 8;
  }

  void fetch_last(uint32_t i, uint32_t k) {
    fetch(layout_.k_major, i, k);
    held_[i] = joined(i), starts_[i] = 0;
    Base::clear_outside(i, k);
  }
  void fetch(bool k_major, uint32_t i, uint32_t k) {
    starts_[i] = element(Base::row_of(k_major, i, k), Base::piece_of(k_major, k) * 8);
    held_[i] = data_[starts_[i] / 8], next_[i] = data_[std::min(starts_[i] / 8 + 1, last_)];
  }
  void stash(bool k_major, uint32_t i) const { Base::put(k_major, i, joined(i)); }

 private:
  uint32_t element(uint32_t row, uint32_t column) const {
    return skew_ + row * static_cast<uint32_t>(layout_.stride) + column;
  }

  /// Shifts by two words, by one and by half of one, as the start's bits say.
  Piece joined(uint32_t i) const {
    auto words = std::bit_cast<std::array<uint32_t, 8>>(std::array{held_[i], next_[i]});
    ops::each<6>([&](uint32_t j) { words[j] = starts_[i] & 4 ? +words[j + 2] : +words[j]; });
    ops::each<5>([&](uint32_t j) { words[j] = starts_[i] & 2 ? +words[j + 1] : +words[j]; });
    return make_vec<uint32_t, 4>(
        [&](uint32_t j) { return starts_[i] & 1 ? words[j] >> 16 | words[j + 1] << 16 : +words[j]; });
  }

  uint32_t skew_, last_;
  std::array<uint32_t, Base::reads> starts_;
  std::array<Piece, Base::reads> next_;
};

/// Quantised weights as a right operand. The product may cover a stretch of K, which `stretch` then gives.
template <uint32_t Bits>
struct CodeMatrix {
  const std::byte* words;
  const f16* scales;
  Layout layout;
  const Windows& stretch;

  /// In place of `PieceLoader`. What a thread reads at once becomes a piece in each of four rows.
  template <class In, uint32_t Extent, uint32_t Depth, uint32_t Threads>
  class Loader : public PiecePanel<Extent, Depth, Threads, gpu_panel> {
    using Panel = PiecePanel<Extent, Depth, Threads, gpu_panel>;

   public:
    Loader(const CodeMatrix& matrix, uint32_t batch, uint32_t origin, uint32_t thread, vulkan::Piece* panel)
        : Panel(true, thread, panel),
          matrix_(matrix),
          first_panel_(origin / gpu_panel + Panel::row_),
          first_piece_((matrix.stretch.first_k + batch * matrix.stretch.batch_k) / thin_piece + Panel::piece_) {}

    /// Past the end of K the last piece is repeated, and meets the left operand's zeros.
    void fetch_last(uint32_t i, uint32_t k) { fetch(true, i, k); }
    void fetch(bool, uint32_t i, uint32_t k) {
      const uint32_t pieces = matrix_.layout.columns / thin_piece, last_panel = (matrix_.layout.rows - 1) / gpu_panel;
      const size_t panel = std::min(first_panel_ + i * Panel::row_step(true), last_panel);
      held_[i] = CodePiece<Bits>::at(matrix_.words, matrix_.scales,
                                     panel * pieces + std::min(first_piece_ + k / thin_piece, pieces - 1));
    }

    void stash(bool, uint32_t i) const {
      ops::each<gpu_panel>(
          [&](uint32_t j) { Panel::put(true, i, std::bit_cast<vulkan::Piece>(held_[i].template decoded<In>(j)), j); });
    }

   private:
    const CodeMatrix& matrix_;
    uint32_t first_panel_, first_piece_;
    std::array<CodePiece<Bits>, Panel::reads> held_;
  };
};

/// One group for each tile (x) of each product (y). The left operand's rows run along K. Weights have `Bits` each.
template <class Schedule, uint32_t Bits, class In = f16>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(Schedule::threads) void multiply_cooperative(
    const Plan& plan, std::span<const In> lhs, std::span<const std::byte> rhs, std::span<const f16> scales,
    std::span<std::byte> product, std::span<const std::byte> bias, std::span<const std::byte> residual,
    Activation activation, uint32_t wide) {
  const auto along_k = [](Layout layout) { return layout.k_major = 1, layout; };
  const auto run = [&](const auto& right) {
    Schedule::template run_as<In>(plan, Matrix<const In>{lhs.data(), along_k(plan.lhs)}, right,
                                  EitherEpilogue<In>{plan, {product, bias, residual}, activation, wide != 0});
  };
  if constexpr (Bits == 16)
    run(Matrix<const In>{reinterpret_cast<const In*>(rhs.data()), plan.rhs});
  else
    run(CodeMatrix<Bits>{rhs.data(), scales.data(), along_k(plan.rhs), plan.windows});
}

template <template <class, uint32_t, uint32_t, uint32_t> class Right,
          template <class, uint32_t, uint32_t, uint32_t> class Left = PieceLoader>
using FlatTile = CooperativeSubgroups<flat_tile_m, flat_tile_n, 1, 1, Left, float, Right, flat_steps>;
template <template <class, uint32_t, uint32_t, uint32_t> class Right>
using LargeTile = CooperativeSubgroups<128, 128, 4, 4, PieceLoader, float, Right>;

using TallTile = CooperativeSubgroups<128, 64, 2, 4>;

/// The flat tile and the tall one.
template <class In>
constexpr std::array oblong_kernels{&multiply_cooperative<FlatTile<PieceLoader>, 16, In>,
                                    &multiply_cooperative<TallTile, 16, In>};

template <class In>
constexpr auto skewed_kernel = &multiply_cooperative<FlatTile<SkewedLoader, SkewedLoader>, 16, In>;

/// The flat tile and the large one.
template <uint32_t Bits>
constexpr std::array decoding_kernels{&multiply_cooperative<FlatTile<CodeMatrix<Bits>::template Loader>, Bits>,
                                      &multiply_cooperative<LargeTile<CodeMatrix<Bits>::template Loader>, Bits>};

}  // namespace treadle::gemm

TREADLE_INSTANTIATE(treadle_gemm_oblong_f16, treadle::gemm::oblong_kernels<treadle::f16>);
TREADLE_INSTANTIATE(treadle_gemm_oblong_bf16, treadle::gemm::oblong_kernels<treadle::bf16>);
TREADLE_INSTANTIATE(treadle_gemm_skewed_f16, treadle::gemm::skewed_kernel<treadle::f16>);
TREADLE_INSTANTIATE(treadle_gemm_skewed_bf16, treadle::gemm::skewed_kernel<treadle::bf16>);
TREADLE_INSTANTIATE(treadle_gemm_decoding_q8, treadle::gemm::decoding_kernels<8>);
TREADLE_INSTANTIATE(treadle_gemm_decoding_q4, treadle::gemm::decoding_kernels<4>);
