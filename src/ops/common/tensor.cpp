#include <treadle/tensor.hpp>

#include <fmt/format.h>

#include <treadle/error.hpp>

#include "ops/common/enums.hpp"

namespace treadle {
namespace {

void check_extents(const char* operation, const Dims& shape) {
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; }))
    throw ShapeError(operation, "shape", shape.text() + " has a negative extent");
}

size_t bytes_for(DType type, const Dims& shape) {
  check_extents("tensor", shape);
  return detail::bytes_of(shape.product(), size_of(ops::check_enum("tensor", "type", type)));
}

/// `shape` with its -1, if it has one, replaced so that it holds as many elements as `old`.
Dims inferred(Dims shape, const Dims& old) {
  const Dims given = shape;
  if (int64_t* unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    *unknown = 1;
    check_extents("reshaped", shape);
    if (shape.product() == 0) throw ShapeError("reshaped", "shape", given.text() + " leaves its -1 open");
    *unknown = old.product() / shape.product();
  }
  check_extents("reshaped", shape);
  if (shape.product() != old.product())
    throw ShapeError("reshaped", "shape", fmt::format("{} cannot hold the elements of {}", given.text(), old.text()));
  return shape;
}

}  // namespace

Tensor::Tensor(const AnyBuffer& buffer, DType type, const Dims& shape)
    : Tensor(buffer, type, shape, dense_strides(shape)) {}

Tensor::Tensor(const AnyBuffer& buffer, DType type, const Dims& shape, const Dims& strides, int64_t offset)
    : shape_(shape), strides_(strides), type_(type), present_(true) {
  check_extents("tensor", shape);
  if (strides.size() != shape.size())
    throw ShapeError("tensor", "strides", fmt::format("{} do not suit the shape {}", strides.text(), shape.text()));
  const size_t element = size_of(ops::check_enum("tensor", "type", type));
  if (size() == 0) {
    elements_ = buffer.slice_bytes(0, 0);
    strides_ = dense_strides(shape);
    return;
  }
  if (buffer.alignment() < element)
    throw ShapeError("tensor", "buffer", fmt::format("is not aligned for {}", name_of(type)));

  int64_t lowest = offset, highest = offset;
  bool overflow = false;
  for (size_t axis = 0; axis < rank(); ++axis) {
    int64_t span = 0, &end = strides[axis] < 0 ? lowest : highest;
    overflow |=
        __builtin_mul_overflow(shape[axis] - 1, strides[axis], &span) || __builtin_add_overflow(end, span, &end);
  }
  if (const size_t held = buffer.size_bytes() / element; overflow || lowest < 0 || static_cast<size_t>(highest) >= held)
    throw ShapeError("tensor", "buffer",
                     fmt::format("holds {} elements, too few for shape {} with strides {} from offset {}", held,
                                 shape.text(), strides.text(), offset));
  elements_ = buffer.slice_bytes(lowest * element, (highest - lowest + 1) * element);
  origin_ = offset - lowest;
}

Tensor::Tensor(const Device& device, DType type, const Dims& shape)
    : Tensor(device.buffer<std::byte>(bytes_for(type, shape)), type, shape) {}

Tensor::Tensor(const Device& device, DType type, const Dims& shape, Uninitialized)
    : Tensor(device.buffer<std::byte>(bytes_for(type, shape), uninitialized), type, shape) {}

size_t Tensor::index_of(const char* operation, int64_t axis) const {
  const auto count = static_cast<int64_t>(rank());
  if (axis < -count || axis >= count)
    throw ShapeError(operation, "axis", fmt::format("is {}, but the shape is {}", axis, shape_.text()));
  return axis < 0 ? axis + count : axis;
}

void Tensor::check_buffer(DType type) const {
  if (type != type_) throw ShapeError("as", "tensor", fmt::format("holds {}, not {}", name_of(type_), name_of(type)));
  if (!is_dense()) throw ShapeError("as", "tensor", "is not dense: its strides are " + strides_.text());
}

bool Tensor::is_dense() const {
  int64_t expected = 1;
  for (size_t axis = rank(); axis-- > 0 && !elements_.empty(); expected *= shape_[axis])
    if (shape_[axis] != 1 && strides_[axis] != expected) return false;
  return true;
}

Tensor Tensor::try_reshaped(const Dims& wanted) const {
  const Dims shape = inferred(wanted, shape_);
  if (is_dense()) return {elements_, type_, shape};
  // From the last axis, each new one takes its positions from a run of old axes that step evenly.
  Dims strides = shape;
  size_t old = rank();
  int64_t left = 1, stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (left % shape[axis] != 0) {
      if (shape_[--old] == 1) continue;
      if (left == 1) stride = strides_[old];
      if (strides_[old] != stride * left) return {};
      left *= shape_[old];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return {elements_, type_, shape, strides, origin_};
}

Tensor Tensor::reshaped(const Dims& shape) const {
  if (Tensor view = try_reshaped(shape)) return view;
  throw ShapeError("reshaped", "shape",
                   fmt::format("{} needs a copy of {} with strides {}", shape.text(), shape_.text(), strides_.text()));
}

Tensor Tensor::permuted(const Dims& axes) const {
  Tensor result = *this;
  uint32_t seen = 0;
  for (size_t to = 0; to < axes.size() && axes.size() == rank(); ++to) {
    const size_t from = index_of("permuted", axes[to]);
    seen |= 1U << from;
    result.shape_[to] = shape_[from];
    result.strides_[to] = strides_[from];
  }
  if (axes.size() != rank() || seen + 1 != 1U << rank())
    throw ShapeError("permuted", "axes", fmt::format("{} do not name each of {} axes once", axes.text(), rank()));
  return result;
}

Tensor Tensor::transposed(int64_t a, int64_t b) const {
  const size_t i = index_of("transposed", a), j = index_of("transposed", b);
  Tensor result = *this;
  std::swap(result.shape_[i], result.shape_[j]);
  std::swap(result.strides_[i], result.strides_[j]);
  return result;
}

Tensor Tensor::slice(int64_t axis, int64_t first, int64_t count, int64_t step) const {
  const size_t index = index_of("slice", axis);
  const auto inside = [&](int64_t position) { return position >= 0 && position < shape_[index]; };
  int64_t last = 0;
  if (count < 0 || (count > 0 && (!inside(first) || __builtin_mul_overflow(count - 1, step, &last) ||
                                  __builtin_add_overflow(first, last, &last) || !inside(last))))
    throw ShapeError("slice", "range",
                     fmt::format("takes {} from {} in steps of {}, of {}", count, first, step, shape_[index]));
  Dims shape = shape_, strides = strides_;
  shape[index] = count;
  if (count > 1) strides[index] *= step;
  return {elements_, type_, shape, strides, count == 0 ? 0 : origin_ + first * strides_[index]};
}

Tensor Tensor::select(int64_t axis, int64_t index) const {
  Tensor result = slice(axis, index < 0 ? index + extent(axis) : index, 1);
  result.shape_.erase(index_of("select", axis));
  result.strides_.erase(index_of("select", axis));
  return result;
}

Tensor Tensor::broadcast_to(const Dims& shape) const {
  Dims strides = shape;
  bool fits = shape.size() >= rank();
  for (size_t axis = shape.size(), own = rank(); axis-- > 0;) {
    const int64_t extent = own > 0 ? shape_[own - 1] : 1;
    fits &= extent == shape[axis] || extent == 1;
    strides[axis] = own > 0 && extent == shape[axis] ? strides_[own - 1] : 0;
    own -= own > 0;
  }
  if (!fits) throw ShapeError("broadcast_to", "shape", fmt::format("{} cannot repeat {}", shape.text(), shape_.text()));
  return {elements_, type_, shape, strides, origin_};
}

Tensor Tensor::viewed_as(DType type) const {
  if (size_of(ops::check_enum("viewed_as", "type", type)) != size_of(type_))
    throw ShapeError("viewed_as", "type", fmt::format("{} has another size than {}", name_of(type), name_of(type_)));
  Tensor result = *this;
  result.type_ = type;
  return result;
}

}  // namespace treadle
