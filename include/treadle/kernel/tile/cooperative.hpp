// Tiles in Vulkan's cooperative matrices.
#pragma once

#include <treadle/kernel/attributes.hpp>
#include <treadle/kernel/subgroup.hpp>
#include <treadle/kernel/vulkan/cooperative_matrix.hpp>

namespace treadle::detail {

/// A tile is a square of `Side` x `Side` matrices, and a lane holds the elements that the driver gives it of each.
template <uint32_t Side>
class CooperativeTiles {
 public:
  template <class T, TileRole Role>
  static void load(Tile<T, Role>& tile, const auto& window) {
    for_each_held(tile, [&](auto& element, uint32_t i, uint32_t j) { window.get(i, j, element); });
  }

  static void store(const auto& sum, const auto& window) {
    for_each_held(sum, [&](float element, uint32_t i, uint32_t j) { window.set(i, j, element); });
  }

  template <class T>
  static void mma(Tile<T, TileRole::sum>& sum, const Tile<T, TileRole::left>& left,
                  const Tile<T, TileRole::right>& right) {
    vulkan::CooperativeMatrix<T, TileRole::left, Side> a;
    vulkan::CooperativeMatrix<T, TileRole::right, Side> b;
    vulkan::CooperativeMatrix<float, TileRole::sum, Side> c;
    const auto fill = [](auto& matrix, const auto& tile, uint32_t block) {
      matrix.clear();
      for_each_slot(matrix, [&](uint32_t slot) { matrix.set(slot, tile.elements[block * slots + slot]); });
    };
#pragma unroll
    for (uint32_t block = 0; block < across * across; ++block) {
      fill(c, sum, block);
#pragma unroll
      for (uint32_t k = 0; k < across; ++k) {
        fill(a, left, block / across * across + k);
        fill(b, right, k * across + block % across);
        c.accumulate(a, b);
      }
      for_each_slot(c, [&](uint32_t slot) { sum.elements[block * slots + slot] = c.get(slot); });
    }
  }

 private:
  static constexpr uint32_t across = tile_size / Side;
  /// A lane has eight elements of a matrix, or sixteen where the halves of a subgroup of 32 each hold it all.
  static constexpr uint32_t least_slots = 8, slots = Side;

  static void for_each_slot(const auto& matrix, auto visit) {
#pragma unroll
    for (uint32_t slot = 0; slot < least_slots; ++slot) visit(slot);
    if (slots == least_slots || matrix.held() == least_slots) return;
#pragma unroll
    for (uint32_t slot = least_slots; slot < slots; ++slot) visit(slot);
  }

  /// A matrix in workgroup memory whose elements, of `Bytes` each, have their own index in their low bits.
  template <size_t Bytes>
  static const vulkan::Piece* numbered() {
    constexpr uint32_t count = Side * Side * Bytes / sizeof(vulkan::Piece);
    constexpr uint32_t step = Bytes == 2 ? 0x00020002 : 1, first = Bytes == 2 ? 0x40014000 : 0x40000000;
    TREADLE_SHARED vulkan::Piece pieces[count];
    // The last operand tells the compiler that the kernel needs full subgroups.
    native::emit<
        "#start for (uint i = gl_LocalInvocationIndex; i < $1; i += gl_WorkGroupSize.x) "
        "$&0[i] = (uvec4(0, 1, 2, 3) + 4 * i) * $2 + $3; barrier();">(
        native::in(&pieces[0]), native::in(count), native::in(step), native::in(first), native::in(subgroup::size()));
    return pieces;
  }

  /// Calls `visit(element, row, column)` for each that this lane holds, having found out which by reading `numbered`.
  template <class AnyTile>
  static void for_each_held(AnyTile& tile, auto visit) {
    using Element = AnyTile::Element;
    vulkan::CooperativeMatrix<Element, AnyTile::role, Side> indices;
    indices.load(numbered<sizeof(Element)>(), Side * sizeof(Element) / sizeof(vulkan::Piece));
    for_each_slot(indices, [&](uint32_t slot) {
      const uint32_t index = indices.get_bits(slot) % (Side * Side);
#pragma unroll
      for (uint32_t block = 0; block < across * across; ++block)
        visit(tile.elements[block * slots + slot], block / across * Side + index / Side,
              block % across * Side + index % Side);
    });
  }
};

}  // namespace treadle::detail
