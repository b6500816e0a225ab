// Lists of extents or strides.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <treadle/error.hpp>
#include <treadle/tensor.hpp>

namespace treadle {

void Dims::insert(size_t index, int64_t value) {
  if (size_ == max_rank) throw Unsupported("a tensor", "fewer axes", fmt::format("at most {}", max_rank), "more");
  ++size_;
  std::shift_right(begin() + index, end(), 1);
  values_[index] = value;
}

void Dims::erase(size_t index) {
  std::shift_left(begin() + index, end(), 1);
  --size_;
}

int64_t Dims::product() const {
  if (std::ranges::find(*this, 0) != end()) return 0;
  int64_t product = 1;
  for (int64_t value : *this)
    if (__builtin_mul_overflow(product, value, &product))
      throw Unsupported("a tensor", "fewer elements", "under 2^63", text());
  return product;
}

std::string Dims::text() const { return fmt::format("[{}]", fmt::join(*this, ", ")); }

Dims dense_strides(const Dims& shape) {
  Dims strides = shape;
  // Unsigned, as the strides of an empty shape may overflow, and are never taken.
  uint64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= std::max<int64_t>(shape[axis], 1))
    strides[axis] = static_cast<int64_t>(stride);
  return strides;
}

}  // namespace treadle
