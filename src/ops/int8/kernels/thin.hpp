// The product of a few rows, whose time is that of reading the right operand once.
#pragma once

#include <treadle/ops/vectors.hpp>

#include "int8_epilogue.hpp"
#include "words.hpp"

namespace treadle::int8 {

/// Teams of threads that each take `Rows` x `thin_columns` sums, spread along K. It takes bytes of either kind, and
/// sums the lines itself, as products with one more row and column of ones.
template <uint32_t Rows>
struct Thin {
  static constexpr uint32_t threads = thin_threads, resident = 1;

  template <class In>
  static void run(const gemm::Plan& plan, gemm::Matrix<const In> lhs, gemm::Matrix<const In> rhs,
                  const Epilogue& epilogue) {
    constexpr uint32_t columns = thin_columns;
    const uint32_t team = target::has(Feature::cpu) ? cpu_team : threads, thread = local_id().x;
    const gemm::Position corner = gemm::own_tile_corner(plan);
    const Side &left = epilogue.terms.rows, &right = epilogue.terms.columns;
    // Every device multiplies unsigned bytes by signed ones.
    const uint32_t left_flip = left.shift != 0 ? tops : 0, right_flip = right.shift != 0 ? 0 : tops;

    gemm::Patch<uint32_t, Rows + 1, columns + 1> sums{};
    with_load_type([&]<size_t Words>(vec<uint32_t, Words>) {
      const auto load = [&](const auto& matrix, uint32_t line, uint32_t k) {
        const In* start = matrix.address({corner.batch, std::min(line, matrix.layout.rows - 1), 0});
        return ops::load_vector<Words>(reinterpret_cast<const uint32_t*>(start) + k);
      };
      for (uint32_t k = thread % team * Words; k < plan.k; k += team * Words) {
        std::array<vec<uint32_t, Words>, Rows + 1> a;
        std::array<vec<uint32_t, Words>, columns + 1> b;
        ops::unrolled<columns>(
            [&](uint32_t j) { b[j] = load(rhs, corner.column + thread / team * columns + j, k) ^ right_flip; });
        ops::unrolled<Rows>([&](uint32_t i) { a[i] = load(lhs, corner.row + i, k) ^ left_flip; });
        a[Rows] = b[columns] = splat<Words>(ones);
        gemm::for_each_element<Rows + 1, columns + 1>([&](uint32_t i, uint32_t j) {
          ops::unrolled<Words>([&](uint32_t w) { sums[i][j] = gemm::add_product(sums[i][j], a[i][w], b[j][w]); });
        });
      }
    });

    // An odd count of words to a subgroup keeps them in different banks.
    TREADLE_SHARED uint32_t shares[threads][(Rows + 1) * (columns + 1) | 1];
    gemm::for_each_element<Rows + 1, columns + 1>([&](uint32_t i, uint32_t j) {
      if (i == Rows && j == columns) return;
      const uint32_t share = subgroup::sum(sums[i][j]);
      if (subgroup::lane() == 0) shares[subgroup::id()][i * (columns + 1) + j] = share;
    });
    barrier();

    const uint32_t width = threads / team * columns, i = thread / width, j = thread % width;
    const gemm::Position at{corner.batch, corner.row + i, corner.column + j};
    if (i >= Rows || !epilogue.product.contains(at)) return;
    uint32_t sum = 0, row_sum = 0, column_sum = 0;
    for (uint32_t each = team / subgroup::size(), part = 0; part < each; ++part) {
      const uint32_t* share = shares[j / columns * each + part];
      sum += share[i * (columns + 1) + j % columns];
      row_sum += share[i * (columns + 1) + columns];
      column_sum += share[Rows * (columns + 1) + j % columns];
    }
    // The zero points move with the flips. The padding, which was flipped too, has added products of zero points.
    const uint32_t left_zero = left.zero(at.batch, at.row), right_zero = right.zero(at.batch, at.column);
    const uint32_t left_moved = left_zero + (left_flip & 128), right_moved = right_zero - (right_flip & 128);
    const uint32_t padded = plan.k * 4;
    sum -= right_moved * row_sum + left_moved * (column_sum - padded * right_moved) +
           (padded - epilogue.terms.depth) * left_zero * right_zero;
    epilogue.finish_centred<1, 1>({at}, {{{sum}}});
  }
};

}  // namespace treadle::int8
