// A kernel's view of a buffer as an array of several dimensions.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <span>

namespace treadle {

/// `Rank` dimensions over a span, with a stride in elements for each: `image(y, x)`.
template <class T, size_t Rank>
struct mdspan {
  /// From the first element to the last, gaps included.
  std::span<T> elements;
  std::array<size_t, Rank> extents, strides;

  constexpr size_t extent(size_t axis) const { return extents[axis]; }
  constexpr size_t stride(size_t axis) const { return strides[axis]; }
  /// The number of positions.
  constexpr size_t size() const {
    size_t count = 1;
    for (size_t extent : extents) count *= extent;
    return count;
  }
  template <std::integral... Index>
    requires(sizeof...(Index) == Rank)
  constexpr T& operator()(Index... index) const {
    size_t offset = 0, axis = 0;
    ((offset += static_cast<size_t>(index) * strides[axis++]), ...);
    return elements.data()[offset];
  }
};

}  // namespace treadle
