#include "ops/gather/selection.hpp"

#include "ops/common/enums.hpp"

namespace treadle::gathering {

ops::Axes<3> Selection::with_list(const Tensor& list) const {
  ops::Axes<3> result = axes;
  result.strides[0] = list.strides();
  result.origins[0] = list.origin();
  return result;
}

Selection select(const ops::Call& call, Indexing indexing, int64_t given_axis, const Tensor& data,
                 const Tensor& indices) {
  call.input("data", data);
  call.input("indices", indices, std::array{DType::i32, DType::i64});
  ops::check_enum(call, "indexing", indexing);
  call.limit("indices", indices.size(), UINT32_MAX);
  const size_t axis = call.axis("axis", given_axis, data.rank());
  const Dims &shape = indices.shape(), strides = dense_strides(shape);

  Selection result{.axes = {.origins = {0, data.origin(), 0}}, .lookup = {.wide = indices.type() == DType::i64}};
  const auto add = [&](int64_t extent, int64_t data_stride, int64_t index_stride) {
    result.axes.shape.push_back(extent);
    result.axes.strides[1].push_back(data_stride);
    result.axes.strides[2].push_back(index_stride);
  };
  const auto add_data = [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) add(data.shape()[i], data.strides()[i], 0);
  };
  const auto choose_on = [&](size_t i) {
    call.limit("positions along an indexed axis", data.shape()[i], UINT32_MAX);
    result.lookup.axes[result.lookup.depth++] = {data.strides()[i], static_cast<uint32_t>(data.shape()[i])};
  };
  const auto require_fit = [&](bool fits) {
    if (!fits)
      call.require(false, "indices", "have shape {}, which does not suit data of shape {} at axis {}", shape.text(),
                   data.shape().text(), axis);
  };

  if (indexing == Indexing::slices) {
    choose_on(axis);
    add_data(0, axis);
    for (size_t i = 0; i < shape.size(); ++i) add(shape[i], 0, strides[i]);
    add_data(axis + 1, data.rank());
  } else if (indexing == Indexing::coordinates) {
    require_fit(axis < shape.size() && shape.part(0, axis) == data.shape().part(0, axis) &&
                static_cast<size_t>(shape.back()) <= data.rank() - axis);
    const size_t end = axis + shape.back();
    for (size_t i = axis; i < end; ++i) choose_on(i);
    for (size_t i = 0; i + 1 < shape.size(); ++i) add(shape[i], i < axis ? data.strides()[i] : 0, strides[i]);
    add_data(end, data.rank());
  } else {
    require_fit(shape.size() == data.rank());
    choose_on(axis);
    const bool broadcasts = indexing == Indexing::broadcast_elements;
    for (size_t i = 0; i < shape.size(); ++i) {
      const int64_t extent = data.shape()[i];
      if (i == axis || (broadcasts && extent == 1)) {
        add(shape[i], 0, strides[i]);
      } else if (broadcasts && shape[i] == 1) {
        add_data(i, i + 1);
      } else {
        require_fit(broadcasts ? shape[i] == extent : shape[i] <= extent);
        add(shape[i], data.strides()[i], strides[i]);
      }
    }
  }
  return result;
}

}  // namespace treadle::gathering
