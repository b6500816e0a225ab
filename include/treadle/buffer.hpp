// Device memory, and views of it.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <treadle/future.hpp>

namespace treadle {

namespace detail {

struct Storage;

/// A range of a device's memory or, with no `storage`, of the host's.
struct Region {
  std::shared_ptr<Storage> storage;
  uint64_t address = 0;
  size_t bytes = 0;
};

/// How many elements lie from a view's first to its last. Throws `ShapeError` if that is more than `available`.
size_t checked_reach(std::span<const size_t> extents, std::span<const size_t> strides, size_t available);

/// Throws `ShapeError` unless `count` items from `first` lie among `size`.
void check_range(const char* operation, const char* argument, size_t first, size_t count, size_t size);

}  // namespace detail

template <class T>
class Buffer;
template <class T, size_t Rank>
class View;

/// Bytes on a device. Copies and slices share the memory, which lives until they and all work that uses it are gone.
class AnyBuffer {
 public:
  /// An empty buffer, which suits every device.
  AnyBuffer() = default;
  explicit AnyBuffer(detail::Region region) : region_(std::move(region)) {}

  size_t size_bytes() const { return region_.bytes; }
  bool empty() const { return region_.bytes == 0; }
  /// The largest power of two, up to 256, that divides the address on the device. A whole buffer has 256.
  size_t alignment() const { return (region_.address | 256) & -(region_.address | 256); }
  /// Whether the two share a byte.
  bool overlaps(const AnyBuffer& other) const;
  /// `bytes` bytes from `offset`.
  AnyBuffer slice_bytes(size_t offset, size_t bytes) const { return part(offset, bytes, 1); }
  /// The same memory as elements of `T`. Throws `ShapeError` unless its size and alignment suit them.
  template <class T>
  Buffer<T> as() const {
    check_element(sizeof(T), alignof(T));
    return Buffer<T>(region_);
  }
  /// The memory, as the runtime knows it.
  const detail::Region& region() const { return region_; }

 protected:
  AnyBuffer part(size_t first, size_t count, size_t element_size) const;
  void check_element(size_t size, size_t alignment) const;
  void write_bytes(std::span<const std::byte> source) const;
  /// Keeps `owner` until `destination` has been filled.
  Future<> read_bytes(std::span<std::byte> destination, std::shared_ptr<void> owner) const;

 private:
  detail::Region region_;
};

/// Elements of `T` on a device.
template <class T>
class Buffer : public AnyBuffer {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>, "elements are copied byte by byte");

 public:
  using value_type = T;
  using AnyBuffer::AnyBuffer;

  size_t size() const { return size_bytes() / sizeof(T); }

  /// `count` elements from `first`, or all from there on. Throws `ShapeError` if they are not all there.
  Buffer slice(size_t first, size_t count) const { return Buffer(part(first, count, sizeof(T)).region()); }
  Buffer slice(size_t first) const { return slice(first, first < size() ? size() - first : 0); }

  /// The first elements as an array whose last axis is contiguous: `buffer.shaped(rows, columns)`.
  template <std::integral... Extent>
  View<T, sizeof...(Extent)> shaped(Extent... extent) const {
    std::array<size_t, sizeof...(Extent)> extents{static_cast<size_t>(extent)...}, strides{};
    for (size_t axis = extents.size(), stride = 1; axis-- > 0; stride *= extents[axis]) strides[axis] = stride;
    return {*this, extents, strides};
  }

  /// An array with any strides, in elements: `buffer.strided({rows, columns}, {pitch, 1})`.
  template <size_t Rank>
  View<T, Rank> strided(const size_t (&extents)[Rank], const size_t (&strides)[Rank]) const {
    return {*this, std::to_array(extents), std::to_array(strides)};
  }

  /// Replaces the elements, after all that was submitted before. `values` is not needed once this returns.
  void write(std::span<const T> values) const { write_bytes(std::as_bytes(values)); }

  /// The elements, once all that was submitted before has run.
  Future<std::vector<T>> read() const {
    auto values = std::make_shared<std::optional<std::vector<T>>>(std::in_place, size());
    if constexpr (std::is_same_v<T, bool>)  // std::vector<bool> packs its elements
      return as<uint8_t>().read().then([](const auto& bytes) { return std::vector<T>(bytes.begin(), bytes.end()); });
    else
      return Future<std::vector<T>>(read_bytes(std::as_writable_bytes(std::span(**values)), values).completion(),
                                    values);
  }

  /// The same into `destination`, which must last until the future is ready.
  Future<> read(std::span<T> destination) const { return read_bytes(std::as_writable_bytes(destination), nullptr); }
};

/// A buffer seen as an array of `Rank` dimensions: what a kernel's `mdspan` takes.
template <class T, size_t Rank>
class View {
 public:
  using Sizes = std::array<size_t, Rank>;

  View() = default;
  /// Throws `ShapeError` if a position would lie outside `buffer`.
  View(const Buffer<T>& buffer, const Sizes& extents, const Sizes& strides)
      : elements_(buffer.slice(0, detail::checked_reach(extents, strides, buffer.size()))),
        extents_(extents),
        strides_(strides) {}

  /// From the first element to the last, gaps included.
  const Buffer<T>& elements() const { return elements_; }
  const Sizes& extents() const { return extents_; }
  const Sizes& strides() const { return strides_; }

  /// `count` positions from `first` along `axis`.
  View slice(size_t axis, size_t first, size_t count) const {
    detail::check_range("slice", "axis", axis, 1, Rank);
    detail::check_range("slice", "range", first, count, extents_[axis]);
    Sizes extents = extents_;
    extents[axis] = count;
    return {elements_.slice(count == 0 || elements_.empty() ? 0 : first * strides_[axis]), extents, strides_};
  }

  /// The view with two axes exchanged: by default the last two.
  View transposed(size_t a = Rank - 2, size_t b = Rank - 1) const {
    detail::check_range("transposed", "axis", a > b ? a : b, 1, Rank);
    View result = *this;
    std::swap(result.extents_[a], result.extents_[b]);
    std::swap(result.strides_[a], result.strides_[b]);
    return result;
  }

 private:
  Buffer<T> elements_;
  Sizes extents_{}, strides_{};
};

}  // namespace treadle
