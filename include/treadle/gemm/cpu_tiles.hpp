// The product on a CPU, blocked for its caches and registers as in Goto and van de Geijn's scheme. A workgroup is one
// core's task and a subgroup is one vector, so a thread's own array is an array of vectors.
#pragma once

#include <algorithm>
#include <utility>

#include <treadle/gemm/bytes.hpp>
#include <treadle/gemm/epilogue.hpp>
#include <treadle/gemm/lanes.hpp>

namespace treadle::gemm {

/// One tile on a processor with `Registers` vectors of `Lanes` floats.
template <class In, uint32_t Lanes, uint32_t Registers>
class CpuTile {
 public:
  using Value = ValueOf<In>;
  /// The sums in registers: six rows, by as many vectors as leave a register for each factor.
  static constexpr size_t block_rows = 6, block_vectors = Registers / 8;
  /// The most rows of the left operand that are copied at a time: the least multiple of both six and a cache line.
  static constexpr uint32_t strip_rows = 48;
  /// The part of the right operand that is copied at a time fills half of the second-level cache, which is 1 MB or more
  /// on cores with 16 lanes, 512 KB or more on most with 8, and 256 KB or more on others.
  static constexpr uint32_t max_depth = Lanes == 16 ? 512 : 256, max_columns = Lanes == 4 ? 128 : 256;
  static constexpr size_t max_vectors = max_columns / Lanes;
  /// The floats in a cache line.
  static constexpr uint32_t line_depth = 16;
  /// One line more than the depth keeps a strip's rows in different sets of the cache.
  static constexpr size_t strip_stride = max_depth + line_depth;

  using Strip = Value[strip_rows * strip_stride];
  using Panels = Value[max_vectors * max_depth];
  using Sums = Value[cpu_max_tile_m + strip_rows][max_vectors];

  CpuTile(const Plan& plan, Matrix<const In> lhs, Matrix<const In> rhs, Strip& strip, Panels& panels, Sums& sums)
      : plan_(plan), lhs_(lhs), rhs_(rhs), strip_(strip), panels_(panels), sums_(sums) {}

  void run(const auto& epilogue) {
    const Position corner = own_tile_corner(plan_);
    const uint32_t height = std::min(plan_.tile_m, plan_.m - corner.row);
    const uint32_t width = std::min(plan_.tile_n, plan_.n - corner.column);
    // Copying an operand that meets only a few rows or columns costs more than adding up lanes after a long product.
    const bool by_dots = !plan_.one_order && lhs_.layout.k_major && rhs_.layout.k_major &&
                         std::min(height, width) <= Lanes && plan_.k >= 8 * Lanes;
    // Nor does a copy pay for one block's rows where the right operand's already run across the lanes.
    const bool by_rows = !plan_.one_order && !rhs_.layout.k_major && height < block_rows;
    const uint32_t steps = by_dots || by_rows ? 1 : std::max((plan_.k + max_depth - 1) / max_depth, 1U);
    const uint32_t step_depth = ((plan_.k + steps - 1) / steps + Lanes - 1) / Lanes * Lanes;
    at_.batch = corner.batch;
    for (uint32_t left = 0; left < width; left += max_columns) {
      at_.column = corner.column + left;
      columns_ = std::min(max_columns, width - left);
      for (uint32_t step = 0; step < steps; ++step) {
        k_ = step * step_depth;
        depth_ = std::min(step_depth, plan_.k - k_);
        if (!by_dots && !by_rows) copy_panels();
        for (uint32_t top = 0; top < height; top += strip_rows) {
          at_.row = corner.row + top;
          rows_ = std::min(strip_rows, height - top);
          // Sums that are finished at once can all use the same memory.
          first_sum_ = steps == 1 ? 0 : top;
          by_dots ? multiply_by_dots() : by_rows ? multiply_by_rows() : multiply_strip();
          if (step + 1 == steps) finish(epilogue);
        }
      }
    }
  }

 private:
  size_t vectors() const { return (columns_ + Lanes - 1) / Lanes; }

  /// Where row `k` of a vector of columns lies. A panel holds `block_vectors` of them, row after row.
  static size_t panel_index(size_t vector, size_t k) {
    return (vector / block_vectors * max_depth + k) * block_vectors + vector % block_vectors;
  }

  /// The start of the part of an operand that holds `outer`, a row or column of the product, from the current depth.
  const In* start_of(const Matrix<const In>& operand, uint32_t outer) const {
    return operand.address(operand.layout.k_major ? Position{at_.batch, outer, k_} : Position{at_.batch, k_, outer});
  }

  void copy_panels() {
    const In* start = start_of(rhs_, at_.column);
    const size_t stride = rhs_.layout.stride;
    if (!rhs_.layout.k_major) {
      for (size_t k = 0; k < depth_; ++k)
        for (size_t vector = 0; vector < vectors(); ++vector)
          panels_[panel_index(vector, k)] = load_vector(start + k * stride, vector * Lanes, columns_);
      return;
    }
    for (size_t vector = 0; vector < vectors(); ++vector)
      for (size_t k = 0; k < depth_; k += Lanes) {
        vec<Value, Lanes> square = load_lines<Lanes>(start, stride, vector * Lanes, columns_, k, depth_);
        prefetch_lines<Lanes>(start + (vector + 1) * Lanes * stride + k, stride);
        transpose_lanes<Lanes>(square);
        for_each_element<Lanes, 1>([&](uint32_t i, uint32_t) { panels_[panel_index(vector, k + i)] = square[i]; });
      }
  }

  /// Calls `visit` if this lane's place in the vector at `first` is under `end`. Only the last vector needs a mask.
  void if_inside(size_t first, size_t end, auto visit) const {
    if (first + Lanes <= end) return visit();
    if (static_cast<uint32_t>(first) + lane_ < static_cast<uint32_t>(end)) visit();
  }

  /// This lane's element in the vector at `first` of a line, or zero past its `end`.
  Value load_vector(const In* line, size_t first, size_t end) const {
    Value value = 0;
    if_inside(first, end, [&] { value = static_cast<Value>(line[first + lane_]); });
    return value;
  }

  /// This lane's element, from `k` on, of `Count` lines. Those past `lines` repeat the last, and past `depth` is zero.
  template <size_t Count>
  vec<Value, Count> load_lines(const In* start, size_t stride, size_t first, size_t lines, size_t k,
                               size_t depth) const {
    vec<Value, Count> values{};
    const auto load = [&] {
      for_each_element<Count, 1>(
          [&](uint32_t i, uint32_t) { values[i] = start[std::min(first + i, lines - 1) * stride + k + lane_]; });
    };
    if_inside(k, depth, load);
    return values;
  }

  template <size_t Count>
  static void prefetch_lines(const In* first, size_t stride) {
    for_each_element<Count, 1>([&](uint32_t i, uint32_t) { prefetch(first + i * stride); });
  }

  /// Each stretch of `line_depth` along K in the next band has a cache line for each row. Fetches this block's share.
  void prefetch_band(uint32_t k) const {
    const size_t stride = lhs_.layout.stride;
    for (uint32_t line = first_fetched_; line < last_fetched_; ++line)
      prefetch(next_band_ + (lhs_.layout.k_major ? line * stride + k
                                                 : (k + line % line_depth) * stride + line / line_depth * line_depth));
  }

  void multiply_strip() {
    // Rows along K are copied a block at a time, so they are still in the first-level cache when they are used.
    const uint32_t height = lhs_.layout.k_major ? block_rows : strip_rows;
    for (uint32_t top = 0; top < rows_; top += height) multiply_band(top, height);
  }

  void multiply_band(uint32_t top, uint32_t height) {
    // The copy keeps the orientation of its operand. Its rows are filled up to whole blocks.
    const bool k_major = lhs_.layout.k_major;
    const In* start = start_of(lhs_, at_.row + top);
    const size_t stride = k_major ? strip_stride : strip_rows, rows = std::min(height, rows_ - top),
                 filled = (rows + block_rows - 1) / block_rows * block_rows;
    for (size_t line = 0; line < (k_major ? filled : depth_); ++line) {
      const size_t length = !k_major ? rows : line < rows ? depth_ : 0;
      for (size_t i = 0; i < (k_major ? depth_ : filled); i += Lanes)
        strip_[line * stride + i + lane_] = load_vector(start + line * lhs_.layout.stride, i, length);
    }
    subgroup::barrier();

    const size_t row_step = k_major ? stride : 1, k_step = k_major ? 1 : stride;
    // The next band comes from memory at an even pace while this one is multiplied.
    const uint32_t across = (vectors() + block_vectors - 1) / block_vectors;
    next_band_ = start_of(lhs_, at_.row + top + height);
    last_fetched_ = 0;
    lines_to_fetch_ = at_.row + top + height < plan_.m ? height : 0;
    fetched_by_block_ = (block_rows + across - 1) / across;
    for (size_t row = 0; row < rows; row += block_rows) {
      block_sum_ = first_sum_ + top + row;
      size_t vector = 0;
      for (; vector + block_vectors <= vectors(); vector += block_vectors)
        // Constant steps leave the inner loop no address arithmetic to take the multipliers' turns.
        k_major ? multiply_block<block_vectors>(row, vector, strip_stride, 1)
                : multiply_block<block_vectors>(row, vector, 1, strip_rows);
      if constexpr (block_vectors > 2)
        if (vector + 2 <= vectors()) multiply_block<2>(row, std::exchange(vector, vector + 2), row_step, k_step);
      if (vector < vectors()) multiply_block<1>(row, vector, row_step, k_step);
    }
    subgroup::barrier();
  }

  template <size_t Vectors>
  void multiply_block(size_t row, size_t vector, size_t row_step, size_t k_step) {
    const Value *left = &strip_[row * row_step], *right = &panels_[panel_index(vector, 0)];
    Patch<Value, block_rows, Vectors> block{};
    first_fetched_ = std::exchange(last_fetched_, std::min(last_fetched_ + fetched_by_block_, lines_to_fetch_));
    const auto each = [&](auto visit) {
      for_each_element<block_rows, Vectors>(
          [&](uint32_t i, uint32_t j) { visit(block[i][j], sums_[block_sum_ + i][vector + j]); });
    };
    // A tall tile's sums do not fit the second-level cache beside the panels.
    if (k_ != 0)
      for_each_element<block_rows, (Vectors * Lanes + line_depth - 1) / line_depth>(
          [&](uint32_t i, uint32_t line) { prefetch(&sums_[block_sum_ + i][vector + line * line_depth / Lanes]); });
    const auto turn = [&](uint32_t, uint32_t) {
      for_each_element<block_rows, Vectors>(
          [&](uint32_t i, uint32_t j) { block[i][j] = add_product(block[i][j], left[i * row_step], right[j]); });
      // Sixteen cache lines take 50 to 100 cycles, which is enough even for panels that the second-level cache has
      // lost.
      for_each_element<Vectors * Lanes / line_depth, 1>(
          [&](uint32_t line, uint32_t) { prefetch(right + (16 + line) * line_depth / Lanes); });
      left += k_step, right += block_vectors;
    };
    // With AVX2 a turn takes six cycles, so the loop's own instructions would be a fifth of all.
    constexpr uint32_t turns = Lanes == 8 && Vectors == block_vectors ? 4 : 1;
    const uint32_t depth = depth_ / turns * turns;
    for (uint32_t k = 0; k < depth; k += line_depth) {
      prefetch_band(k);
      const Value* const end = right + std::min(line_depth, depth - k) * block_vectors;
      do for_each_element<turns, 1>(turn);
      while (right < end);
    }
    for (uint32_t k = depth; k < depth_; ++k) turn(0, 0);
    if (k_ != 0) each([](Value& value, Value earlier) { value += earlier; });
    each([](Value value, Value& kept) { kept = value; });
  }

  /// Each sum as the product of two lines, with the lanes along K.
  void multiply_by_dots() {
    constexpr size_t rows = Registers / 8, columns = 4;
    const In *left = start_of(lhs_, at_.row), *right = start_of(rhs_, at_.column);
    for (size_t column = 0; column < columns_; column += columns)
      for (size_t row = 0; row < rows_; row += rows) {
        Patch<Value, rows, columns> block{};
        for (size_t k = 0; k < depth_; k += Lanes) {
          const auto a = load_lines<rows>(left, lhs_.layout.stride, row, rows_, k, depth_);
          const auto b = load_lines<columns>(right, rhs_.layout.stride, column, columns_, k, depth_);
          prefetch_lines<columns>(right + (column + columns) * rhs_.layout.stride + k, rhs_.layout.stride);
          for_each_element<rows, columns>(
              [&](uint32_t i, uint32_t j) { block[i][j] = add_product(block[i][j], a[i], b[j]); });
        }
        for_each_element<rows, columns>([&](uint32_t i, uint32_t j) {
          Value& kept = sums_[row + i][column / Lanes];
          const Value total = subgroup::sum(block[i][j]);
          kept = lane_ == column % Lanes + j ? total : j == 0 && column % Lanes == 0 ? 0 : kept;
        });
      }
  }

  /// Each row of sums as a sum of multiples of the right operand's rows, which are read once and in order.
  void multiply_by_rows() {
    constexpr size_t lines = 8;
    const In *left = start_of(lhs_, at_.row), *right = start_of(rhs_, at_.column);
    const size_t stride = rhs_.layout.stride, row_step = lhs_.layout.k_major ? lhs_.layout.stride : 1,
                 k_step = lhs_.layout.k_major ? 1 : lhs_.layout.stride;
    for (size_t row = 0; row < rows_; ++row)
      for (size_t vector = 0; vector < vectors(); ++vector) sums_[row][vector] = 0;
    for (size_t k = 0; k < depth_; k += lines)
      for (size_t vector = 0; vector < vectors(); ++vector) {
        const vec<Value, lines> values = load_lines<lines>(right, stride, k, depth_, vector * Lanes, columns_);
        prefetch_lines<lines>(right + (k + lines) * stride + vector * Lanes, stride);
        for (size_t row = 0; row < rows_; ++row) {
          Value sum = sums_[row][vector];
          for_each_element<lines, 1>([&](uint32_t i, uint32_t) {
            if (k + i < depth_)
              sum = add_product(sum, static_cast<Value>(left[row * row_step + (k + i) * k_step]), values[i]);
          });
          sums_[row][vector] = sum;
        }
      }
  }

  void store_scaled(const auto& epilogue) const {
    for (uint32_t row = 0; row < rows_; ++row) {
      auto* const results = epilogue.product.address({at_.batch, at_.row + row, at_.column});
      for (size_t vector = 0; vector < vectors(); ++vector)
        if_inside(vector * Lanes, columns_,
                  [&] { results[vector * Lanes + lane_] = epilogue.alpha * sums_[first_sum_ + row][vector]; });
    }
  }

  void finish(const auto& epilogue) const {
    if constexpr (std::same_as<Value, float>)
      if (epilogue.only_scales()) return store_scaled(epilogue);
    // Every tile's height is a multiple of this, so no row goes to two tiles.
    constexpr size_t rows = 4;
    for (uint32_t row = 0; row < rows_; row += rows)
      for (uint32_t vector = 0; vector < vectors(); ++vector) {
        Patch<Value, rows, 1> values;
        for_each_element<rows, 1>([&](uint32_t i, uint32_t) { values[i][0] = sums_[first_sum_ + row + i][vector]; });
        epilogue.template finish<rows, 1>({{at_.batch, at_.row + row, at_.column + vector * Lanes + lane_}}, values);
      }
  }

  const Plan& plan_;
  Matrix<const In> lhs_, rhs_;
  Strip& strip_;
  Panels& panels_;
  Sums& sums_;
  const uint32_t lane_ = subgroup::lane();
  /// The part of the product at hand, the stretch of K, and the row of `sums_` where that part starts.
  Position at_{};
  uint32_t rows_ = 0, columns_ = 0, k_ = 0, depth_ = 0;
  size_t first_sum_ = 0;
  /// The row of `sums_` where the block at hand starts.
  size_t block_sum_ = 0;
  /// The band to prefetch, and the lines of it that fall to the block at hand.
  const In* next_band_ = lhs_.data;
  uint32_t lines_to_fetch_ = 0, first_fetched_ = 0, last_fetched_ = 0, fetched_by_block_ = 0;
};

/// A tile for each workgroup, of which only the first subgroup works.
struct CpuTiles {
  static constexpr uint32_t threads = 16, resident = 1;

  template <class In>
  static void run(const Plan& plan, Matrix<const In> lhs, Matrix<const In> rhs, const auto& epilogue) {
    target::require(Feature::cpu);
    if (subgroup::id() != 0) return;
    if (target::has(Feature::avx512)) return run_with<CpuTile<In, 16, 32>>(plan, lhs, rhs, epilogue);
    if (target::has(Feature::avx2)) return run_with<CpuTile<In, 8, 16>>(plan, lhs, rhs, epilogue);
    // NEON has 32 registers, but a third form would lengthen every build.
    run_with<CpuTile<In, 4, 16>>(plan, lhs, rhs, epilogue);
  }

 private:
  template <class Tile>
  static void run_with(const Plan& plan, auto lhs, auto rhs, const auto& epilogue) {
    TREADLE_SHARED typename Tile::Strip strip;
    typename Tile::Panels panels;
    typename Tile::Sums sums;
    Tile(plan, lhs, rhs, strip, panels, sums).run(epilogue);
  }
};

}  // namespace treadle::gemm
