// The product of bf16 or of bytes on the matrix unit of a CPU with AMX. A workgroup is one core's task and one vector.
// The unit multiplies squares of 16 x 16 words, each word holding two or four steps along K.
#pragma once

#include <treadle/gemm/cpu_tiles.hpp>

namespace treadle::gemm {

/// One tile of the product. `In` is `bf16`, or a word of bytes: unsigned on the left, and signed on the right. The rows
/// of the left operand run along K.
template <class In>
class AmxTile {
 public:
  static void run(const Plan& plan, Matrix<const In> lhs, Matrix<const In> rhs, const auto& epilogue) {
    TREADLE_SHARED uint32_t strip[strip_rows * strip_stride], settings[side];
    uint32_t panels[max_vectors * max_words];
    Sums sums[cpu_max_tile_m];
    // The first palette, with eight registers of 16 rows of 64 bytes.
    const uint32_t lane = subgroup::lane();
    settings[lane] = lane == 0 ? 1 : lane / 4 == 1 ? 0x00400040 : lane / 2 == 6 ? 0x10101010 : 0;
    emit<"ldtilecfg ($0)">(settings);
    AmxTile(plan, lhs, rhs, strip, panels).run(sums, epilogue);
    emit<"tilerelease">(settings);
  }

 private:
  using Value = ValueOf<In>;
  static constexpr uint32_t side = 16, per_word = 4 / sizeof(In), square_depth = side * per_word;
  /// Four registers hold 32 x 32 sums. A strip of their rows fills 32 KB of the first-level cache, and the panels that
  /// it meets 256 KB of the second.
  static constexpr uint32_t strip_rows = 2 * side, max_words = 256, max_vectors = 16;
  static constexpr size_t strip_stride = max_words + side;
  using Sums = Value[max_vectors];

  AmxTile(const Plan& plan, Matrix<const In> lhs, Matrix<const In> rhs, uint32_t* strip, uint32_t* panels)
      : plan_(plan), lhs_(lhs), rhs_(rhs), strip_(strip), panels_(panels) {}

  template <native::Text Instruction>
  static void emit(const auto* address, uint64_t stride = 0) {
    native::emit<native::Text("x86 ") + Instruction>(native::in(address), native::in(stride));
  }

  void run(Sums* all_sums, const auto& epilogue) {
    const uint32_t height = std::min(plan_.tile_m, plan_.m - corner_.row);
    do {
      depth_ = std::min(max_words * per_word, plan_.k - k_);
      rhs_.layout.k_major ? transpose_panels() : copy_panels();
      for (uint32_t top = 0; top < height; top += strip_rows) {
        const uint32_t row = corner_.row + top, rows = std::min(strip_rows, height - top);
        // Sums that are finished at once can all use the same memory.
        Sums* const sums = &all_sums[depth_ == plan_.k ? 0 : top];
        copy_strip(row, rows);
        for (uint32_t vector = 0; vector < vectors_; vector += 2) multiply_block(sums, row, vector, rows > side);
        if (k_ + depth_ == plan_.k) finish(epilogue, sums, row, rows);
      }
    } while ((k_ += depth_) < plan_.k);
  }

  uint32_t squares() const { return (depth_ + square_depth - 1) / square_depth; }

  /// Any two steps may share a word if both operands agree. Those that lie a vector apart need no shuffle.
  static uint32_t word_of(auto element) {
    if constexpr (per_word == 1)
      return element(0);
    else
      return element(0).bits | uint32_t{element(side).bits} << 16;
  }

  /// This lane's word of one square of a line that runs along K.
  uint32_t read_word(const In* line, uint32_t square) const {
    const uint32_t left = depth_ - square * square_depth;
    line += size_t{square} * square_depth;
    return word_of([&](uint32_t step) { return subgroup::lane() + step < left ? line[step + lane_] : In{}; });
  }

  void copy_strip(uint32_t top, uint32_t rows) {
    for (uint32_t row = 0; row < rows; ++row) {
      const In* const line = lhs_.address({corner_.batch, top + row, k_});
      for (size_t square = 0; square < squares(); ++square)
        strip_[row * strip_stride + square * side + lane_] = read_word(line, square);
    }
  }

  void transpose_panels() {
    const size_t stride = rhs_.layout.stride;
    const In* const start = rhs_.address({corner_.batch, corner_.column, k_});
    for (size_t vector = 0; vector < vectors_; ++vector)
      for (size_t square = 0; square < squares(); ++square) {
        auto words = make_vec<uint32_t, side>([&](size_t i) {
          const In* const line = start + std::min<size_t>(vector * side + i, columns_ - 1) * stride;
          prefetch(line + side * stride + square * square_depth);
          return read_word(line, square);
        });
        transpose_lanes<side>(words);
        for_each_element<side, 1>(
            [&](uint32_t i, uint32_t) { panels_[vector * max_words + square * side + i] = words[i]; });
      }
  }

  void copy_panels() {
    const size_t stride = rhs_.layout.stride;
    for (uint32_t word = 0; word < squares() * side; ++word) {
      const uint32_t k = word / side * square_depth + word % side;
      for (size_t vector = 0; vector < vectors_; ++vector) {
        const In* const start = rhs_.address({corner_.batch, k_ + k, corner_.column}) + vector * side;
        const bool exists = subgroup::lane() + static_cast<uint32_t>(vector) * side < columns_;
        panels_[vector * max_words + word] = word_of([&](uint32_t step) {
          prefetch(start + (step + square_depth) * stride);
          return k + step < depth_ && exists ? start[step * stride + lane_] : In{};
        });
      }
    }
  }

  /// Registers 0 to 3 hold the sums, 4 and 5 the left operand, and 6 and 7 the right one. Whatever lies past the last
  /// row or column makes sums that are never used.
  void multiply_block(Sums* sums, uint32_t top, size_t vector, bool tall) const {
    using native::number, native::Text;
    constexpr size_t vector_bytes = side * sizeof(Value);
    const auto each_sum = [&](auto visit) {
      visit.template operator()<0>(), visit.template operator()<1>();
      if (tall) visit.template operator()<2>(), visit.template operator()<3>();
    };
    const auto place = [&](uint32_t index) { return &sums[index / 2 * side][vector + index % 2]; };
    each_sum([&]<uint32_t Index>() {
      if (k_ == 0) return emit<Text("tilezero %tmm") + number<Index>()>(strip_);
      emit<Text("tileloadd ($0,$1,1), %tmm") + number<Index>()>(place(Index), max_vectors * vector_bytes);
    });
    for (size_t word = 0; word < squares() * side; word += side) {
      const uint32_t* const right = &panels_[vector * max_words + word];
      emit<"tileloadd ($0,$1,1), %tmm4">(strip_ + word, strip_stride * sizeof(uint32_t));
      // The hint leaves the first-level cache to the strip.
      emit<"tileloaddt1 ($0,$1,1), %tmm6">(right, vector_bytes);
      emit<"tileloaddt1 ($0,$1,1), %tmm7">(right + max_words, vector_bytes);
      if (tall)
        emit<"tileloadd ($0,$1,1), %tmm5">(strip_ + side * strip_stride + word, strip_stride * sizeof(uint32_t));
      each_sum([&]<uint32_t Index>() {
        constexpr auto registers =
            number<6 + Index % 2>() + Text(", %tmm") + number<4 + Index / 2>() + Text(", %tmm") + number<Index>();
        if constexpr (per_word == 1)
          emit<Text("tdpbusd %tmm") + registers>(strip_);
        else
          emit<Text("tdpbf16ps %tmm") + registers>(strip_);
      });
      // Each of the eight blocks fetches four rows of the next strip.
      const auto row = static_cast<uint32_t>(top + strip_rows + 2 * vector);
      for_each_element<4, 1>(
          [&](uint32_t i, uint32_t) { prefetch(lhs_.address({corner_.batch, row + i, k_}) + word * per_word); });
    }
    each_sum([&]<uint32_t Index>() {
      emit<Text("tilestored %tmm") + number<Index>() + Text(", ($0,$1,1)")>(place(Index), max_vectors * vector_bytes);
    });
  }

  void finish(const auto& epilogue, const Sums* sums, uint32_t top, uint32_t rows) const {
    // Every tile's height is a multiple of this, so no row goes to two tiles.
    constexpr size_t height = 4;
    for (uint32_t row = 0; row < rows; row += height)
      for (uint32_t vector = 0; vector < vectors_; ++vector) {
        Patch<Value, height, 1> values;
        for_each_element<height, 1>([&](uint32_t i, uint32_t) { values[i][0] = sums[row + i][vector]; });
        epilogue.template finish<height, 1>(
            {{corner_.batch, top + row, corner_.column + vector * side + subgroup::lane()}}, values);
      }
  }

  const Plan& plan_;
  Matrix<const In> lhs_, rhs_;
  /// [rows, words], and [vectors of columns, words].
  uint32_t *strip_, *panels_;
  const size_t lane_ = subgroup::lane();
  const Position corner_ = own_tile_corner(plan_);
  const uint32_t columns_ = std::min(plan_.tile_n, plan_.n - corner_.column), vectors_ = (columns_ + side - 1) / side;
  /// The stretch of K at hand.
  uint32_t k_ = 0, depth_ = 0;
};

/// In place of `CpuTiles`, where the device has `Feature::amx`. No tile is wider than 256 columns.
struct AmxTiles {
  static constexpr uint32_t threads = 16, resident = 1;

  template <class In>
  static void run(const Plan& plan, Matrix<const In> lhs, Matrix<const In> rhs, const auto& epilogue) {
    target::require(Feature::avx512);
    if (target::has(Feature::avx512)) AmxTile<In>::run(plan, lhs, rhs, epilogue);
  }
};

}  // namespace treadle::gemm
