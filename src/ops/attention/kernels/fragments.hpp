// Sixteen rows of attention in a warp's registers, laid out as NVIDIA's tensor cores take and leave them.
#pragma once

#include <treadle/kernel/cuda/sm80.hpp>

#include "ops/attention/kernels/sequence.hpp"

namespace treadle::attention {

/// A lane holds two rows, eight apart, and of each eight columns two; the four lanes of a quad hold a row between them.
/// Element `i` of an array is in row `i / 2 % 2`.
template <class T, uint32_t TileKeys, uint32_t Size>
struct WarpRows {
  using Scores = std::array<float, TileKeys / 2>;
  using Weights = std::array<sm80::Fragment, TileKeys / 16>;
  using Pair = std::array<float, 2>;

  const Sequence& sequence;
  Row rows[2];
  Softmax softmax[2]{};
  std::array<float, Size / 2> sums{};

  /// Turns the products with the keys from `first` on into weights. Returns what the sums must first be multiplied by.
  Pair weigh(Scores& scores, int32_t first) {
    constexpr uint32_t count = TileKeys / 4;
    const auto place = [](uint32_t i) { return static_cast<int32_t>(i / 2 * 8 + i % 2); };
    const auto of_row = [&](uint32_t r) { return [&, r](uint32_t i) -> float& { return scores[index(r, i)]; }; };
    first += quad_lane() * 2;
    // Where it can, the scaling waits for the multiply-add that takes off the peak.
    float factor = sequence.plan().factor;
    if (!sequence.only_scales()) {
      each<2>([&](uint32_t r) { sequence.template score<count, T>(rows[r], first, place, of_row(r)); });
      factor = 1;
    }
    each<2>([&](uint32_t r) { Sequence::hide<count>(rows[r], first, place, of_row(r)); });

    Pair top, shrink;
    each<2>([&](uint32_t r) {
      Pair tops{scores[index(r, 0)], scores[index(r, 1)]};
      each<count - 2>([&](uint32_t i) { tops[i % 2] = larger(tops[i % 2], scores[index(r, i + 2)]); });
      top[r] = across_quad(larger(tops[0], tops[1]), larger) * factor;
    });
    // That multiply-add would leave the peak's rounding error in the exponent, where from 2^28 on it overflows f16.
    if (larger(std::abs(top[0]), std::abs(top[1])) > 0x1p20F) {
      each<TileKeys / 2>([&](uint32_t i) { scores[i] *= factor; });
      factor = 1;
    }
    each<2>([&](uint32_t r) { shrink[r] = softmax[r].raise(top[r]); });
    each<TileKeys / 2>([&](uint32_t i) { scores[i] = softmax[i / 2 % 2].weigh(scores[i], factor); });
    return shrink;
  }

  void shrink_sums(const Pair& shrink) {
    each<Size / 2>([&](uint32_t i) { sums[i] *= shrink[i / 2 % 2]; });
  }

  /// The weights as the left operand of a product.
  static void round(const Scores& scores, Weights& weights) {
    each<TileKeys / 4>([&](uint32_t i) { weights[i / 4][i % 4] = sm80::pack<T>(scores[2 * i], scores[2 * i + 1]); });
  }

  void store(std::byte* out) {
    const uint32_t lane = quad_lane();
    each<2>(
        [&](uint32_t r) { softmax[r].total = across_quad(softmax[r].total, [](float a, float b) { return a + b; }); });
    const auto pair = [&](uint32_t r, uint32_t block) {
      return vec<float, 2>{sums[index(r, 2 * block)], sums[index(r, 2 * block + 1)]};
    };
    if (sequence.plan().splits != 1)
      return each<Size / 4>([&](uint32_t i) {
        sequence.template store<2, T>(rows[i % 2], i / 2 * 8 + lane * 2, pair(i % 2, i / 2), softmax[i % 2]);
      });
    // A quad exchanges its pairs of four blocks, so that each lane writes the 16 bytes of one.
    each<2>([&](uint32_t r) {
      std::byte* row = out + sequence.out_offset(rows[r]) + lane * sizeof(Piece);
      each<Size / 32>([&](uint32_t i) {
        Piece piece;
        each<4>([&](uint32_t j) {
          const vec<float, 2> values = softmax[r].finish(pair(r, i * 4 + j));
          piece[j] = sm80::pack<T>(values.x, values.y);
        });
        exchange(piece.x, piece.y, 1), exchange(piece.z, piece.w, 1);
        exchange(piece.x, piece.z, 2), exchange(piece.y, piece.w, 2);
        if (rows[r].exists & (i * 32 + lane * 8 < sequence.plan().value_size)) as<Piece>(row + i * 64) = piece;
      });
    });
  }

  static uint32_t quad_lane() { return local_id().x % 4; }

 private:
  /// Where a row's element number `i` is.
  static constexpr uint32_t index(uint32_t row, uint32_t i) { return i / 2 * 4 + row * 2 + i % 2; }

  /// The whole warp is here, which the compiler cannot tell behind a loop whose length is read from memory.
  template <class Word>
  static Word from_lane(Word value, uint32_t flip) {
    Word other;
    native::emit<"shfl.sync.bfly.b32 $0, $1, $2, 31, -1;">(native::out(other), native::in(value), native::in(flip));
    return other;
  }

  static float across_quad(float value, auto combine) {
    value = combine(value, from_lane(value, 1));
    return combine(value, from_lane(value, 2));
  }

  /// Swaps the `high` of each lane without `bit` and the `low` of its partner.
  static void exchange(uint32_t& low, uint32_t& high, uint32_t bit) {
    const bool upper = (local_id().x & bit) != 0;
    const uint32_t received = from_lane(upper ? low : high, bit);
    low = upper ? received : low, high = upper ? high : received;
  }
};

}  // namespace treadle::attention
