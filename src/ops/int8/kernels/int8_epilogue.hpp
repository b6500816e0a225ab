// What becomes of the sums of products of stored bytes: zero points, scales, bias, activation and requantising.
//
// Over K steps, the sum of (a - za)(b - zb) is that of ab, less zb times that of a, less za times that of (b - zb).
// All of it wraps modulo 2^32, so the result is exact whenever it fits, whatever the terms do.
#pragma once

#include <algorithm>

#include <treadle/gemm/activation.hpp>

#include "typed.hpp"

namespace treadle::int8 {

/// A number for each row, or each column, of each product. Steps count elements.
struct Term {
  std::span<const uint8_t> bytes;
  uint32_t step, batch_step;

  bool present() const { return !bytes.empty(); }
  template <class T>
  T at(uint32_t batch, uint32_t line) const {
    return as(T{}, bytes)[batch * batch_step + line * step];
  }
};

/// What goes with the rows of the left operand, or the columns of the right one. Any term may be absent.
struct Side {
  /// `sums` are those of the stored bytes along K.
  Term zeros, sums, scales;
  /// A zero point's byte, with the bits of `toggle` flipped and `shift` added, is that of the bytes as they are stored.
  uint32_t toggle, shift;

  uint32_t zero(uint32_t batch, uint32_t line) const {
    return ((zeros.present() ? zeros.at<uint8_t>(batch, line) : 0) ^ toggle) + shift;
  }
};

/// All that a product takes besides its operands.
struct Terms {
  Side rows, columns;
  Term bias;
  /// Those of a result of bytes.
  std::span<const float> scale;
  std::span<const uint8_t> zero_point;
  /// K, without padding.
  uint32_t depth;
  /// Whether the bias is of i32, and so added before scaling; and whether it goes with the rows.
  uint32_t bias_is_whole, bias_by_row;
  Activation activation;
  DType type;
};

/// Turns sums into stored results.
struct Epilogue {
  using Element = uint8_t;
  /// Its layout counts elements of `terms.type`.
  gemm::Matrix<uint8_t> product;
  const Terms& terms;

  /// Finishes and stores one thread's sums of products of stored bytes.
  template <size_t Rows, size_t Columns>
  void finish(gemm::Lattice where, gemm::Patch<uint32_t, Rows, Columns> sums) const {
    const Lines<Rows, Columns> lines(where, product.layout);
    const uint32_t batch = where.first.batch;
    const auto each = [](auto visit) { gemm::for_each_element<Rows, Columns>(visit); };
    const Side &left = terms.rows, &right = terms.columns;
    if (left.sums.present() | right.sums.present()) {
      const auto right_zeros =
          make_vec<uint32_t, Columns>([&](uint32_t j) { return right.zero(batch, lines.columns[j]); });
      if (left.sums.present()) {
        const auto totals = read<uint32_t>(left.sums, batch, lines.rows);
        each([&](uint32_t i, uint32_t j) { sums[i][j] -= totals[i] * right_zeros[j]; });
      }
      if (right.sums.present()) {
        const auto totals = read<uint32_t>(right.sums, batch, lines.columns) - right_zeros * terms.depth;
        const auto left_zeros = make_vec<uint32_t, Rows>([&](uint32_t i) { return left.zero(batch, lines.rows[i]); });
        each([&](uint32_t i, uint32_t j) { sums[i][j] -= left_zeros[i] * totals[j]; });
      }
    }
    finish_centred<Rows, Columns>(where, sums);
  }

  /// The same for a `Height` x `Width` block in workgroup memory, as `gemm::Epilogue` takes one.
  template <uint32_t Height, uint32_t Width, uint32_t Threads>
  void finish_staged(gemm::Position corner, const void* sums, uint32_t stride, uint32_t thread) const {
    constexpr uint32_t rows = 4, across = Width / 4, down = Threads / across;
    static_assert(Height % (rows * down) == 0, "the threads must divide the block evenly");
    const uint32_t column = thread % across * 4;
#pragma nounroll
    for (uint32_t top = 0; top < Height; top += rows * down) {
      const uint32_t row = top + thread / across;
      const uint32_t* first = static_cast<const uint32_t*>(sums) + row * stride + column;
      finish<rows, 4>({{corner.batch, corner.row + row, corner.column + column}, down},
                      gemm::Matrix<uint32_t>::load_vectors<rows, 4>(first, down * stride));
    }
  }

  /// The same for sums from whose factors the zero points are already gone.
  template <size_t Rows, size_t Columns>
  void finish_centred(gemm::Lattice where, gemm::Patch<uint32_t, Rows, Columns> words) const {
    const Lines<Rows, Columns> lines(where, product.layout);
    const uint32_t batch = where.first.batch;
    const auto each = [](auto visit) { gemm::for_each_element<Rows, Columns>(visit); };
    const auto add_bias = [&]<class T>(gemm::Patch<T, Rows, Columns>& values) {
      if (!terms.bias.present()) return;
      if (terms.bias_by_row) {
        const auto bias = read<T>(terms.bias, batch, lines.rows);
        each([&](uint32_t i, uint32_t j) { values[i][j] += bias[i]; });
      } else {
        const auto bias = read<T>(terms.bias, batch, lines.columns);
        each([&](uint32_t i, uint32_t j) { values[i][j] += bias[j]; });
      }
    };
    if (terms.bias_is_whole) add_bias(words);
    if (terms.type == DType::i32) return store<uint32_t, Rows, Columns>(where, words);

    const auto scales = [&]<size_t Count>(const Term& term, const vec<uint32_t, Count>& at) {
      return term.present() ? read<float>(term, batch, at) : splat<Count>(1.0F);
    };
    const auto left = scales(terms.rows.scales, lines.rows);
    const auto right = scales(terms.columns.scales, lines.columns);
    gemm::Patch<float, Rows, Columns> reals;
    each([&](uint32_t i, uint32_t j) {
      reals[i][j] = static_cast<float>(static_cast<int32_t>(words[i][j])) * (left[i] * right[j]);
    });
    if (!terms.bias_is_whole) add_bias(reals);
    gemm::activate<Rows, Columns>(terms.activation, reals);

    const auto encode = [&](auto bits) { each([&](uint32_t i, uint32_t j) { words[i][j] = bits(reals[i][j]); }); };
    if (terms.type == DType::f32) {
      encode([](float x) { return std::bit_cast<uint32_t>(x); });
      store<uint32_t, Rows, Columns>(where, words);
    } else if (terms.type == DType::f16 || terms.type == DType::bf16) {
      with_type<f16, bf16>(terms.type, [&]<class T>(T) { encode([](float x) { return T(x).bits; }); });
      store<uint16_t, Rows, Columns>(where, words);
    } else {
      const uint8_t byte = terms.zero_point.empty() ? 0 : terms.zero_point[0];
      const float inverse = 1 / terms.scale[0], zero = terms.type == DType::i8 ? static_cast<int8_t>(byte) : byte;
      encode([&](float x) { return round_into(x * inverse, zero, range_of(terms.type)); });
      store<uint8_t, Rows, Columns>(where, words);
    }
  }

 private:
  /// A patch's rows and columns. Those past the edges repeat the last, so that their terms can be read.
  template <size_t Rows, size_t Columns>
  struct Lines {
    Lines(gemm::Lattice where, const gemm::Layout& layout)
        : rows(make_vec<uint32_t, Rows>([&](uint32_t i) { return std::min(where.at(i, 0).row, layout.rows - 1); })),
          columns(make_vec<uint32_t, Columns>(
              [&](uint32_t j) { return std::min(where.at(0, j).column, layout.columns - 1); })) {}
    vec<uint32_t, Rows> rows;
    vec<uint32_t, Columns> columns;
  };

  template <class T, size_t Count>
  static vec<T, Count> read(const Term& term, uint32_t batch, const vec<uint32_t, Count>& lines) {
    return make_vec<T, Count>([&](uint32_t i) { return term.at<T>(batch, lines[i]); });
  }

  template <class T, size_t Rows, size_t Columns>
  void store(gemm::Lattice where, const gemm::Patch<uint32_t, Rows, Columns>& words) const {
    gemm::Patch<T, Rows, Columns> results;
    gemm::for_each_element<Rows, 1>([&](uint32_t i, uint32_t) { results[i] = vec_cast<T>(words[i]); });
    gemm::Matrix<T>{reinterpret_cast<T*>(product.data), product.layout}.template store<Rows, Columns>(where, results);
  }
};

}  // namespace treadle::int8
