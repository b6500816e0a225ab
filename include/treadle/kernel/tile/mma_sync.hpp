// Tiles in the registers of NVIDIA's tensor cores.
#pragma once

#include <treadle/kernel/cuda/sm80.hpp>
#include <treadle/kernel/subgroup.hpp>
#include <treadle/kernel/tile/storage.hpp>

namespace treadle::detail {

/// Each lane holds eight elements, as `sm80::mma` lays them out.
struct MmaSyncTiles {
  /// Calls `visit(slot, row, column)` for each element that this lane holds.
  template <TileRole Role>
  static void for_each_held(auto visit) {
    const uint32_t line = subgroup::lane() / 4, pair = subgroup::lane() % 4 * 2;
#pragma unroll
    for (uint32_t slot = 0; slot < 8; ++slot) {
      const uint32_t down = slot / 2 % 2 * 8, across = slot / 4 * 8, along = pair + slot % 2;
      if constexpr (Role == TileRole::right)
        visit(slot, down + along, across + line);
      else
        visit(slot, down + line, across + along);
    }
  }

  template <class T, TileRole Role>
  static void load(Tile<T, Role>& tile, const auto& window) {
    for_each_held<Role>([&](uint32_t slot, uint32_t i, uint32_t j) { window.get(i, j, tile.elements[slot]); });
  }

  static void store(const auto& sum, const auto& window) {
    for_each_held<TileRole::sum>([&](uint32_t slot, uint32_t i, uint32_t j) { window.set(i, j, sum.elements[slot]); });
  }

  template <class T>
  static void mma(Tile<T, TileRole::sum>& sum, const Tile<T, TileRole::left>& left,
                  const Tile<T, TileRole::right>& right) {
    const auto fragment = [](const auto& tile) {
      const auto pair = [&](uint32_t i) { return tile.elements[i].bits | uint32_t{tile.elements[i + 1].bits} << 16; };
      return sm80::Fragment{pair(0), pair(2), pair(4), pair(6)};
    };
    sm80::mma<T>(sum.elements.data(), fragment(left), fragment(right));
  }
};

}  // namespace treadle::detail
