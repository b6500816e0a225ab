#include "runtime/tensor_map.hpp"

#include <algorithm>
#include <bit>

#include <treadle/error.hpp>

#include "backends/cuda/stream.hpp"
#include "runtime/queue.hpp"

namespace treadle::detail {

TensorMap encode_tensor_map(const AnyBuffer& buffer, const TensorLayout& layout) {
  const Region& region = buffer.region();
  if (!region.storage || !region.storage->queue->info.features.has(Feature::sm_90a))
    throw Unsupported("a tensor map", "sm_90a", "a buffer on a device with sm_90a",
                      region.storage ? region.storage->queue->info.id : "an empty buffer");
  size_t rank = layout.extents.size();
  cuuint32_t steps[] = {1, 1, 1, 1, 1};
  const bool windows = !layout.steps.empty();
  if (rank == 0 || rank > std::size(steps) || layout.strides.size() + 1 != rank ||
      layout.box.size() != (windows ? 2 : rank))
    throw Error(
        "a tensor map has one to five axes, each with an extent and a box, and all but the first with a stride");
  if (windows &&
      (layout.steps.size() + 2 != rank || layout.lower.size() + 2 != rank || layout.upper.size() + 2 != rank))
    throw Error("a tensor map of windows has a step and two bounds for each axis but the first and the last");
  std::ranges::copy(layout.steps, steps + 1);

  // A copy moves bits, so only the element's size matters.
  constexpr CUtensorMapDataType types[] = {CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                           CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  // Both enumerations start with "none", and then double from 32 and from 64 bytes.
  auto swizzle = static_cast<CUtensorMapSwizzle>(std::bit_width(layout.swizzle_bytes / 32));
  auto promotion = static_cast<CUtensorMapL2promotion>(std::bit_width(layout.promotion_bytes / 64));
  cuda::Current current(cuda::stream_of(region.storage->queue->backend()).context);
  CUtensorMap map;
  const auto encode = [&](auto function, auto... box) {
    cuda::check(
        function(&map, types[std::countr_zero(size_of(layout.dtype))], rank, reinterpret_cast<void*>(region.address),
                 layout.extents.data(), rank > 1 ? layout.strides.data() : layout.extents.data(), box..., steps,
                 CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "making a tensor map");
  };
  if (windows)
    encode(cuda::driver().cuTensorMapEncodeIm2col, layout.lower.data(), layout.upper.data(), layout.box[0],
           layout.box[1]);
  else
    encode(cuda::driver().cuTensorMapEncodeTiled, layout.box.data());
  return std::bit_cast<TensorMap>(map);
}

}  // namespace treadle::detail
