// An array on a device whose type and rank are known only when the program runs: what the library's operations take.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include <treadle/buffer.hpp>
#include <treadle/device.hpp>
#include <treadle/dtype.hpp>

namespace treadle {

/// The most axes that a tensor has.
inline constexpr size_t max_rank = 8;

/// A count of elements, from an integer of any type. An operation refuses a negative one.
struct Size {
  constexpr Size(std::integral auto count) : value(static_cast<uint64_t>(count)) {}
  constexpr operator uint64_t() const { return value; }
  uint64_t value;
};

/// A number for each of up to `max_rank` axes: a shape, strides or a list of axes. One more throws `Unsupported`.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<Size> values) {
    for (Size value : values) push_back(static_cast<int64_t>(value.value));
  }
  template <std::ranges::input_range Range>
    requires std::integral<std::ranges::range_value_t<Range>>
  Dims(const Range& values) {
    for (auto value : values) push_back(static_cast<int64_t>(value));
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return begin() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return begin() + size_; }
  int64_t& operator[](size_t index) { return values_[index]; }
  int64_t operator[](size_t index) const { return values_[index]; }
  int64_t back() const { return values_[size_ - 1]; }
  void push_back(int64_t value) { insert(size_, value); }
  void insert(size_t index, int64_t value);
  void erase(size_t index);
  /// Those from `first` up to `last`, or to the end.
  Dims part(size_t first, size_t last = max_rank) const {
    return std::span(begin() + first, begin() + std::min(last, size_));
  }
  /// Throws `Unsupported` if it does not fit in 63 bits.
  int64_t product() const;
  /// Such as "[2, 3]".
  std::string text() const;
  friend bool operator==(const Dims& a, const Dims& b) { return std::ranges::equal(a, b); }

 private:
  std::array<int64_t, max_rank> values_{};
  size_t size_ = 0;
};

/// A view of a buffer with a type, a shape and strides. Copies share the memory. Strides count elements, and may be
/// zero or negative. A negative axis counts from the last. What does not fit throws `ShapeError`.
class Tensor {
 public:
  /// No tensor: an input or output that is left out.
  Tensor() = default;
  /// The first elements of `buffer`, with the last axis contiguous.
  Tensor(const AnyBuffer& buffer, DType type, const Dims& shape);
  /// Any layout. `offset` is where position zero lies in `buffer`.
  Tensor(const AnyBuffer& buffer, DType type, const Dims& shape, const Dims& strides, int64_t offset = 0);
  template <Number T>
  Tensor(const Buffer<T>& buffer) : Tensor(buffer, dtype_of<T>, {buffer.size()}) {}
  template <Number T>
  Tensor(const Buffer<T>& buffer, const Dims& shape) : Tensor(buffer, dtype_of<T>, shape) {}
  template <Number T, size_t Rank>
  Tensor(const View<T, Rank>& view) : Tensor(view.elements(), dtype_of<T>, view.extents(), view.strides()) {}
  /// A new tensor of zeros, or with no set contents.
  Tensor(const Device& device, DType type, const Dims& shape);
  Tensor(const Device& device, DType type, const Dims& shape, Uninitialized);

  /// Whether there is a tensor, even one with no elements.
  explicit operator bool() const { return present_; }
  DType type() const { return type_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  size_t rank() const { return shape_.size(); }
  int64_t extent(int64_t axis) const { return shape_[index_of("extent", axis)]; }
  int64_t stride(int64_t axis) const { return strides_[index_of("stride", axis)]; }
  /// The number of elements.
  int64_t size() const { return shape_.product(); }
  /// The memory from the lowest element to the highest, gaps included.
  const AnyBuffer& elements() const { return elements_; }
  /// Where position zero lies in `elements()`: at the start, unless a stride is negative.
  int64_t origin() const { return origin_; }
  /// Whether the elements follow each other with no gaps, the last axis fastest.
  bool is_dense() const;

  /// The same elements in the same order; one extent may be -1. Throws if no strides can say that.
  Tensor reshaped(const Dims& shape) const;
  /// The same, or no tensor where that would throw for want of strides.
  Tensor try_reshaped(const Dims& shape) const;
  /// The tensor whose axis `i` is this one's `axes[i]`.
  Tensor permuted(const Dims& axes) const;
  /// The tensor with two axes exchanged.
  Tensor transposed(int64_t a = -2, int64_t b = -1) const;
  /// `count` positions along `axis`, from `first` and `step` apart.
  Tensor slice(int64_t axis, int64_t first, int64_t count, int64_t step = 1) const;
  /// One position along `axis`, without that axis.
  Tensor select(int64_t axis, int64_t index) const;
  /// The tensor repeated to `shape` by NumPy's rule, with strides of zero.
  Tensor broadcast_to(const Dims& shape) const;
  /// The same bits as another type of the same size.
  Tensor viewed_as(DType type) const;

  /// The elements of a dense tensor of `T`, as a buffer.
  template <Number T>
  Buffer<T> as() const {
    check_buffer(dtype_of<T>);
    return elements_.as<T>();
  }

 private:
  size_t index_of(const char* operation, int64_t axis) const;
  void check_buffer(DType type) const;

  AnyBuffer elements_;
  Dims shape_, strides_;
  int64_t origin_ = 0;
  DType type_ = DType::f32;
  bool present_ = false;
};

/// The strides of a dense tensor of that shape.
Dims dense_strides(const Dims& shape);

}  // namespace treadle
