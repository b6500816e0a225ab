// What a tile holds, whichever form a target gives it.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>

#include <treadle/float16.hpp>
#include <treadle/mdspan.hpp>

namespace treadle {

/// The rows and the columns of a tile: the size that every maker's tensor cores can take.
inline constexpr uint32_t tile_size = 16;

/// A tile's part in `sum += left * right`, which decides how its elements are spread over the lanes.
enum class TileRole : uint8_t { left, right, sum };

/// One lane's share of a tile in a product of `T`s. It starts as zeros.
template <class T, TileRole Role>
struct Tile {
  static_assert(std::same_as<T, float> || std::same_as<T, f16> || std::same_as<T, bf16>,
                "a tile holds float, f16 or bf16");
  static constexpr TileRole role = Role;
  using Element = std::conditional_t<Role == TileRole::sum, float, T>;
  /// Room for a subgroup of one lane. What a wider one leaves unused, the compiler drops.
  std::array<Element, tile_size * tile_size> elements{};
};

namespace detail {

/// The part of a matrix that a tile is read from or written to.
template <class Element>
struct TileWindow {
  mdspan<Element, 2> matrix;
  size_t row, column;

  bool contains(uint32_t i, uint32_t j) const { return row + i < matrix.extent(0) && column + j < matrix.extent(1); }
  template <class T>
  void get(uint32_t i, uint32_t j, T& value) const {
    value = contains(i, j) ? static_cast<T>(matrix(row + i, column + j)) : T{};
  }
  void set(uint32_t i, uint32_t j, float value) const {
    if (contains(i, j)) matrix(row + i, column + j) = static_cast<Element>(value);
  }
};

}  // namespace detail
}  // namespace treadle
