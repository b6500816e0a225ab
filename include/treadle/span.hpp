// What the host gives for a kernel's spans and mdspans.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include <treadle/buffer.hpp>
#include <treadle/mdspan.hpp>

namespace treadle {

/// The argument for a `std::span<T>`: a buffer or, for `run` alone, a contiguous range on the host.
template <class T>
class Span {
 public:
  /// No elements.
  Span() = default;
  Span(const Buffer<std::remove_const_t<T>>& buffer) : region_(buffer.region()) {}
  template <std::convertible_to<std::span<T>> Range>
  Span(Range&& range) {  // NOLINT(bugprone-forwarding-reference-overload): no Span is a range
    std::span<T> elements = std::forward<Range>(range);
    region_ = {nullptr, reinterpret_cast<uintptr_t>(elements.data()), elements.size_bytes()};
  }

  size_t size() const { return region_.bytes / sizeof(T); }
  /// The memory, as the runtime knows it.
  const detail::Region& region() const { return region_; }

 private:
  detail::Region region_;
};

/// The argument for an `mdspan<T, Rank>`: a view of a buffer or, for `run` alone, an `mdspan` on the host.
template <class T, size_t Rank>
struct MdSpan {
  /// No elements.
  MdSpan() = default;
  MdSpan(const View<std::remove_const_t<T>, Rank>& view)
      : elements(view.elements()), extents(view.extents()), strides(view.strides()) {}
  MdSpan(const Buffer<std::remove_const_t<T>>& buffer)
    requires(Rank == 1)
      : MdSpan(buffer.shaped(buffer.size())) {}
  template <class Element>
    requires std::convertible_to<std::span<Element>, std::span<T>>
  MdSpan(const mdspan<Element, Rank>& host)
      : elements(host.elements.first(detail::checked_reach(host.extents, host.strides, host.elements.size()))),
        extents(host.extents),
        strides(host.strides) {}

  Span<T> elements;
  std::array<size_t, Rank> extents{}, strides{};
};

}  // namespace treadle
