// Tiles by shuffles and plain arithmetic, at any subgroup width.
#pragma once

#include <treadle/kernel/subgroup.hpp>
#include <treadle/kernel/tile/storage.hpp>

namespace treadle::detail {

/// Elements are dealt to the lanes in row-major order.
struct PlainTiles {
  /// Calls `visit(slot, row, column)` for each element that this lane holds.
  static void for_each_held(auto visit) {
    for (uint32_t slot = 0; slot < tile_size * tile_size / subgroup::size(); ++slot) {
      const uint32_t index = slot * subgroup::size() + subgroup::lane();
      visit(slot, index / tile_size, index % tile_size);
    }
  }

  template <class T, TileRole Role>
  static void load(Tile<T, Role>& tile, const auto& window) {
    for_each_held([&](uint32_t slot, uint32_t i, uint32_t j) { window.get(i, j, tile.elements[slot]); });
  }

  static void store(const auto& sum, const auto& window) {
    for_each_held([&](uint32_t slot, uint32_t i, uint32_t j) { window.set(i, j, sum.elements[slot]); });
  }

  static void mma(auto& sum, const auto& left, const auto& right) {
    const uint32_t width = subgroup::size();
    for_each_held([&](uint32_t slot, uint32_t i, uint32_t j) {
      // As the width is a power of two, every lane finds its factors in the same slots as lane 0, if in other lanes.
      const uint32_t first_i = slot * width / tile_size, first_j = slot * width % tile_size;
      for (uint32_t k = 0; k < tile_size; ++k) {
        const float a = left.elements[(first_i * tile_size + k) / width];
        const float b = right.elements[(k * tile_size + first_j) / width];
        sum.elements[slot] +=
            subgroup::shuffle(a, (i * tile_size + k) % width) * subgroup::shuffle(b, (k * tile_size + j) % width);
      }
    });
  }
};

}  // namespace treadle::detail
