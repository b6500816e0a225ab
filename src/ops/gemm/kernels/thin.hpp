// Products with few rows on a GPU, whose speed is that at which the right operand comes from memory. A thread takes
// four columns and every so many pieces of K; those that share a sum then add theirs up in a fixed order.
#pragma once

#include "codes.hpp"
#include "row_epilogue.hpp"

namespace treadle::gemm {

/// One value for each of a thread's columns.
using Quad = vec<float, gpu_panel>;

/// A thread's columns of an operand of floats, whose rows run along K or across it.
template <class T, bool KMajor>
class FloatColumns {
  static constexpr uint32_t lines = KMajor ? gpu_panel : thin_piece, length = KMajor ? thin_piece : gpu_panel;

 public:
  static constexpr uint32_t bits = sizeof(T) * 8;
  static constexpr bool k_major = KMajor;
  using Piece = Patch<T, lines, length>;

  FloatColumns(const ThinPlan& plan, const std::byte* data, const f16*, uint32_t column)
      : first_(reinterpret_cast<const T*>(data) + group_id().y * plan.rhs.batch_stride +
               column * (KMajor ? plan.rhs.stride : 1)),
        stride_(plan.rhs.stride),
        last_(plan.n - 1 - column) {}

  Piece fetch(uint32_t piece) const {
    Piece values;
    ops::unrolled<lines>([&](uint32_t i) { values[i] = ops::load_vector<length>(line(piece, i)); });
    return values;
  }
  void prefetch(uint32_t piece) const {
    ops::unrolled<lines>([&](uint32_t i) { overlap::prefetch(line(piece, i)); });
  }
  Quad element(uint32_t k) const {
    return make_vec<float, gpu_panel>([&](uint32_t j) { return static_cast<float>(*address(j, k)); });
  }

  static void accumulate(Quad& sums, const vec<float, thin_piece>& x, const Piece& piece) {
    for_each_element<thin_piece, gpu_panel>([&](uint32_t k, uint32_t j) {
      sums[j] = std::fma(x[k], static_cast<float>(KMajor ? piece[j][k] : piece[k][j]), sums[j]);
    });
  }

 private:
  /// Columns past the edge repeat the last.
  const T* address(uint32_t j, size_t k) const {
    return first_ + (KMajor ? std::min(j, last_) * stride_ + k : k * stride_ + std::min(j, last_));
  }
  const T* line(uint32_t piece, uint32_t i) const {
    return address(KMajor ? i : 0, piece * thin_piece + (KMajor ? 0 : i));
  }

  const T* first_;
  size_t stride_;
  uint32_t last_;
};

/// A thread's panel of quantised weights.
template <uint32_t Bits>
class CodeColumns {
 public:
  static constexpr uint32_t bits = Bits;
  static constexpr bool k_major = true;
  using Piece = CodePiece<Bits>;

  CodeColumns(const ThinPlan& plan, const std::byte* words, const f16* scales, uint32_t column) {
    const size_t first = size_t{column / gpu_panel} * plan.pieces;
    words_ = reinterpret_cast<const std::byte*>(Piece::words_at(words, first));
    scales_ = Piece::scales_at(scales, first);
  }

  Piece fetch(uint32_t piece) const { return Piece::at(words_, scales_, piece); }
  void prefetch(uint32_t piece) const { Piece::prefetch(words_, scales_, piece); }

  static void accumulate(Quad& sums, const vec<float, thin_piece>& x, const Piece& piece) {
    ops::unrolled<gpu_panel>([&](uint32_t j) {
      float sum = 0;
      ops::unrolled<thin_piece>([&](uint32_t k) { sum = std::fma(x[k], piece.code(j, k), sum); });
      sums[j] = std::fma(sum, static_cast<float>(piece.scales[j]), sums[j]);
    });
  }

 private:
  const std::byte* words_;
  const f16* scales_;
};

/// One thread's part in a tile of `Rows` rows.
template <class In, class Columns, uint32_t Rows>
class Thin {
 public:
  using Sums = std::array<Quad, Rows>;

  explicit Thin(const ThinPlan& plan) : plan_(plan) {}

  /// Neighbouring threads read neighbouring memory: they differ in their place along K if the operand's rows do.
  uint32_t place() const { return Columns::k_major ? thread_ & (along_ - 1) : thread_ >> across_bits_; }
  /// The thread's first column. Those past the edge repeat the last thread's.
  uint32_t column() const {
    const uint32_t quad = Columns::k_major ? thread_ >> plan_.along_bits : thread_ & ((1U << across_bits_) - 1);
    return std::min(left_ + quad * gpu_panel, (plan_.n - 1) / gpu_panel * gpu_panel);
  }

  void prefetch(const Columns& columns) const {
    ops::unrolled<unroll>([&](uint32_t u) {
      if (const uint32_t piece = place() + u * along_; piece < plan_.pieces) columns.prefetch(piece);
    });
  }

  Sums multiply(const In* lhs, const Columns& columns) const {
    std::array<const In*, Rows> rows;
    ops::unrolled<Rows>([&](uint32_t i) {
      rows[i] = lhs + group_id().y * plan_.lhs.batch_stride + std::min(top_ + i, plan_.m - 1) * plan_.lhs.stride;
    });
    Sums sums{};
    if (!plan_.settled) overlap::wait_for_earlier_kernel();
#pragma nounroll
    for (uint32_t first = place(); first < plan_.pieces; first += unroll * along_) {
      // With no branch between them, every read starts before the first is used. Pieces past the end repeat the last.
      std::array<typename Columns::Piece, unroll> weights;
      const auto piece = [&](uint32_t u) { return std::min(first + u * along_, plan_.pieces - 1); };
      ops::unrolled<unroll>([&](uint32_t u) { weights[u] = columns.fetch(piece(u)); });
      if (first < along_) overlap::wait_for_earlier_kernel();
      for_each_element<unroll, Rows>([&](uint32_t u, uint32_t i) {
        Quad more = sums[i];
        Columns::accumulate(more, vec_cast<float>(ops::load_vector<thin_piece>(rows[i] + piece(u) * thin_piece)),
                            weights[u]);
        const bool inside = u == 0 || first + u * along_ < plan_.pieces;
        sums[i] = make_vec<float, gpu_panel>([&, less = sums[i]](uint32_t j) { return inside ? +more[j] : +less[j]; });
      });
    }
    if (place() >= plan_.pieces) overlap::wait_for_earlier_kernel();
    if constexpr (Columns::bits >= 16) {
#pragma unroll Rows == 1 ? 4 : 1
      for (uint32_t k = plan_.pieces * thin_piece + place(); k < plan_.k; k += along_) {
        const Quad weights = columns.element(k);
        ops::unrolled<Rows>([&](uint32_t i) { sums[i] += weights * static_cast<float>(rows[i][k]); });
      }
    }
    return sums;
  }

  /// Adds up the sums within each subgroup, and leaves them in `parts`.
  void share(Sums sums, Quad (&parts)[Rows][thin_threads]) const {
    for (uint32_t mask = step(); mask < std::min(step() * along_, subgroup::size()); mask *= 2)
      for_each_element<Rows, gpu_panel>(
          [&](uint32_t i, uint32_t j) { sums[i][j] += subgroup::shuffle_xor(sums[i][j], mask); });
    ops::unrolled<Rows>([&](uint32_t i) { parts[i][thread_] = sums[i]; });
  }

  /// Adds up `parts`, with a thread for each result.
  template <class Out>
  void finish(const Quad (&parts)[Rows][thin_threads], const ResultBuffers& buffers) const {
    const RowEpilogue<Out, 1> epilogue(plan_.results, buffers);
    const uint32_t width = gpu_panel << across_bits_, gap = std::max(step(), subgroup::size());
#pragma nounroll
    for (uint32_t index = thread_; index < Rows * width; index += thin_threads) {
      const uint32_t i = index / gpu_panel >> across_bits_, j = index & (width - 1), row = top_ + i, column = left_ + j;
      if (row >= plan_.m || column >= plan_.n) continue;
      const Lattice where{{group_id().y, plan_.swapped ? column : row, plan_.swapped ? row : column}};
      const auto addends = epilogue.fetch(where);
      const uint32_t first = Columns::k_major ? j / gpu_panel * along_ : j / gpu_panel;
      float sum = 0;
      for (uint32_t part = 0; part < step() * along_; part += gap) sum += parts[i][first + part][j % gpu_panel];
      epilogue.finish(where, splat<1>(sum), addends);
    }
  }

 private:
  static constexpr uint32_t unroll = thin_unroll(Columns::bits, Rows);

  /// The distance between threads that share a sum.
  uint32_t step() const { return Columns::k_major ? 1 : 1U << across_bits_; }

  const ThinPlan& plan_;
  const uint32_t thread_ = local_id().x, along_ = 1U << plan_.along_bits;
  const uint32_t across_bits_ = std::countr_zero(thin_threads) - plan_.along_bits;
  /// Tiles one above the other run together, and so share their columns in the cache.
  const uint32_t top_ = group_id().x % plan_.row_blocks * Rows;
  const uint32_t left_ = group_id().x / plan_.row_blocks * gpu_panel << across_bits_;
};

/// One group for each tile (x) of each product (y).
template <class In, class Columns, uint32_t Rows>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(thin_threads)
    TREADLE_RESIDENT(Rows == 1 ? 4 : 2) void multiply_thin(const ThinPlan& plan, std::span<const std::byte> lhs,
                                                           std::span<const std::byte> rhs, std::span<const f16> scales,
                                                           std::span<std::byte> product,
                                                           std::span<const std::byte> bias,
                                                           std::span<const std::byte> residual) {
  if (target::has(Feature::cpu)) return;
  const Thin<In, Columns, Rows> thin(plan);
  const Columns columns(plan, rhs.data(), scales.data(), thin.column());
  if (group_id().x < plan.early_groups) {
    if (!plan.settled) thin.prefetch(columns);
    // A value that the cache has lost would hold up the epilogue.
    if (thin.place() == 0 && !bias.empty() && !plan.swapped)
      overlap::prefetch(bias.data() + thin.column() * (plan.results.wide ? sizeof(float) : sizeof(In)));
  }
  TREADLE_SHARED Quad parts[Rows][thin_threads];
  thin.share(thin.multiply(reinterpret_cast<const In*>(lhs.data()), columns), parts);
  barrier();
  if (sizeof(In) == sizeof(float) || plan.results.wide)
    thin.template finish<float>(parts, {product, bias, residual});
  else
    thin.template finish<In>(parts, {product, bias, residual});
}

/// The kernels for one row and for four: with weights across K, along K, of 8 bits, and of 4.
template <class In>
constexpr auto thin_kernels() {
  return std::array{&multiply_thin<In, FloatColumns<In, false>, 1>, &multiply_thin<In, FloatColumns<In, false>, 4>,
                    &multiply_thin<In, FloatColumns<In, true>, 1>,  &multiply_thin<In, FloatColumns<In, true>, 4>,
                    &multiply_thin<In, CodeColumns<8>, 1>,          &multiply_thin<In, CodeColumns<8>, 4>,
                    &multiply_thin<In, CodeColumns<4>, 1>,          &multiply_thin<In, CodeColumns<4>, 4>};
}

}  // namespace treadle::gemm
