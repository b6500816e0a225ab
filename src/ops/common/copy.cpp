// Copies between tensors with any strides: as wide words where the rows allow, and by tiles where they cross.
#include "copies.treadle.hpp"
#include "ops/common/dealer.hpp"
#include "ops/common/words.hpp"

namespace treadle::ops {
namespace {

/// The axis along which the source is contiguous, if that is not the destination's and tiles would be mostly full.
std::optional<size_t> crossing_axis(const Axes<2>& axes) {
  // Under a quarter of a tile's width, or of its area, strided accesses waste less than a tile's idle threads.
  constexpr int64_t shortest = tile_width / 4, smallest = shortest * tile_width;
  if (axes.strides[0].back() != 1 || axes.strides[1].back() == 1 || axes.shape.back() < shortest) return {};
  for (size_t axis = 0; axis + 1 < axes.rank(); ++axis)
    if (axes.strides[1][axis] == 1 && axes.shape[axis] >= shortest && axes.shape[axis] * axes.shape.back() >= smallest)
      return axis;
  return {};
}

/// Whether each block of `side` x `side` words is whole, and each of its rows and columns an aligned vector.
bool has_whole_blocks(const Axes<2>& axes, size_t across, const Tensor& from, const Tensor& to, uint32_t side) {
  Axes<2> turned = axes;
  std::swap(turned.shape[across], turned.shape[axes.rank() - 1]);
  std::swap(turned.strides[1][across], turned.strides[1][axes.rank() - 1]);
  return word_elements(axes, 0, to, side) == side && word_elements(turned, 1, from, side) == side;
}

void transpose(const Call& call, const Axes<2>& axes, size_t across, const Tensor& from, const Tensor& to) {
  const size_t bytes = size_of(to.type()), down = axes.rank() - 1;
  const uint32_t side = block_side(bytes);
  const bool blocks = !call.device().features.has(Feature::cpu) && has_whole_blocks(axes, across, from, to, side);
  const int64_t height = blocks ? side * blocks_across : tile_height(bytes), width = blocks ? height : tile_width;

  Axes<4> corners{axes.shape, {axes.strides[0], axes.strides[1]}, {axes.origins[0], axes.origins[1]}};
  for (size_t axis = 0; axis < axes.rank(); ++axis) {
    corners.strides[2].push_back(axis == down);
    corners.strides[3].push_back(axis == across);
  }
  corners.coarsen(down, height);
  corners.coarsen(across, width);
  const Transposition plan{.corners = corners.merged().walk(),
                           .rows = static_cast<uint32_t>(axes.shape[down]),
                           .columns = static_cast<uint32_t>(axes.shape[across]),
                           .row_stride = axes.strides[1][down],
                           .column_stride = axes.strides[0][across]};
  const auto& kernel = blocks ? kernels::treadle_transpose_blocks : kernels::treadle_transpose_tiles;
  call.commands().dispatch(kernel[std::countr_zero(bytes)], corners.shape.product(), plan, bytes_of(from),
                           bytes_of(to));
}

}  // namespace

void Call::copy(const Tensor& from, const Tensor& to) const {
  if (to.size() == 0) return;
  const Axes<2> axes = Axes<2>::of(to, from).sorted().merged();
  if (const auto across = crossing_axis(axes))
    return axes.for_each_piece(launch_positions,
                               [&](const Axes<2>& piece) { transpose(*this, piece, *across, from, to); });
  if (device().features.has(Feature::cpu) && axes.rank() == 1 && axes.strides[0][0] == 1 && axes.strides[1][0] == 1)
    return commands_.copy(bytes_of(from), bytes_of(to));

  const uint64_t element = size_of(to.type());
  const uint64_t count = word_elements(axes, 1, from, word_elements(axes, 0, to, widest_word(device()) / element));
  Axes<2> words = in_words(axes, count);
  count_words(words, 0, count);
  count_words(words, 1, count);
  deal(words, device(), copy_slots, [&](const Deal<2>& dealt, uint64_t threads) {
    commands_.launch(kernels::treadle_copy, threads, dealt, count * element, bytes_of(from), bytes_of(to));
  });
}

}  // namespace treadle::ops
