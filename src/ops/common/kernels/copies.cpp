// Copies between tensors with any strides.
#include <treadle/ops/vectors.hpp>

#include "ops/common/kernels/words.hpp"

using namespace treadle;
using namespace treadle::ops;

/// Tensor 0 of `deal` is the destination, and both count words of `bytes`.
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(deal_group) void treadle_copy(const Deal<2>& deal, uint32_t bytes,
                                                                             std::span<const std::byte> from,
                                                                             std::span<std::byte> to) {
  if (!Hand<2>::is_dealt(deal)) return;
  const Hand<2> hand(deal);
  move_words(
      hand, bytes, from.data(), [&](uint32_t slot) { return hand.offset(1, slot); }, to.data(),
      [&](uint32_t slot) { return hand.offset(0, slot); });
}

/// Each thread of a GPU turns a square block in its registers. Everything is a multiple of the block's side.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(blocks_across* blocks_across) void transpose_blocks(
    const Transposition& plan, std::span<const std::byte> from, std::span<std::byte> to) {
  if (target::has(Feature::cpu)) return;
  constexpr uint32_t side = block_side(sizeof(Word));
  const auto [destination, source, top, left] = plan.corners.offsets(group_id().x);
  // 32 neighbouring threads are 8 blocks high and 4 wide, so they read half lines of the cache and write whole ones.
  const uint32_t thread = local_id().x;
  const uint32_t row = (thread % 8 + thread / 128 * 8) * side, column = thread / 8 % blocks_across * side;
  if (static_cast<uint32_t>(top) + row >= plan.rows || static_cast<uint32_t>(left) + column >= plan.columns) return;
  const Word* in = reinterpret_cast<const Word*>(from.data()) + (source + row * plan.row_stride + column);
  Word* out = reinterpret_cast<Word*>(to.data()) + (destination + column * plan.column_stride + row);
  std::array<vec<Word, side>, side> block;
  unrolled<side>([&](uint32_t i) { block[i] = load_vector<side>(in + i * plan.row_stride); });
  unrolled<side>([&](uint32_t j) {
    store_vector(out + j * plan.column_stride, make_vec<Word, side>([&](size_t i) { return block[i][j]; }));
  });
}

/// Each workgroup turns a tile in its memory, at any size and alignment.
template <class Word>
TREADLE_KERNEL TREADLE_UNCHECKED TREADLE_GROUP(tile_width, 4) void transpose_tiles(const Transposition& plan,
                                                                                   std::span<const std::byte> from,
                                                                                   std::span<std::byte> to) {
  constexpr uint32_t height = tile_height(sizeof(Word)), turns = height / 4;
  // An odd pitch spreads a column over the banks. Narrow words are widened, as a CPU gathers nothing smaller.
  TREADLE_SHARED std::conditional_t<sizeof(Word) == 8, uint64_t, uint32_t> tile[height][tile_width + 1];
  const auto [destination, source, top, left] = plan.corners.offsets(group_id().x);
  const uint32_t rows = plan.rows - static_cast<uint32_t>(top), columns = plan.columns - static_cast<uint32_t>(left);
  const Word* in = reinterpret_cast<const Word*>(from.data()) + source;
  Word* out = reinterpret_cast<Word*>(to.data()) + destination;
  const uint32_t x = local_id().x, y = local_id().y;
  if (x < columns) {
    std::array<Word, turns> words;
    // Past the edge the last row is read again, which takes no branch.
    unrolled<turns>([&](uint32_t i) { words[i] = in[std::min(y * turns + i, rows - 1) * plan.row_stride + x]; });
    unrolled<turns>([&](uint32_t i) { tile[y * turns + i][x] = words[i]; });
  }
  barrier();
  const uint32_t end = std::min((y + 1) * (tile_width / 4), columns);
  for (uint32_t column = y * (tile_width / 4); column < end; ++column)
    unrolled<height / tile_width>([&](uint32_t i) {
      const uint32_t row = i * tile_width + x;
      if (row < rows) out[column * plan.column_stride + row] = static_cast<Word>(tile[row][column]);
    });
}

// Each is indexed by the logarithm of the word's size.
TREADLE_INSTANTIATE(treadle_transpose_blocks, std::array{&transpose_blocks<uint8_t>, &transpose_blocks<uint16_t>,
                                                         &transpose_blocks<uint32_t>, &transpose_blocks<uint64_t>});
TREADLE_INSTANTIATE(treadle_transpose_tiles, std::array{&transpose_tiles<uint8_t>, &transpose_tiles<uint16_t>,
                                                        &transpose_tiles<uint32_t>, &transpose_tiles<uint64_t>});
